"""Blank pixels stay blank and no others become so. Offsets and planes come back as they went in."""

import numpy as np
import tifffile
from astropy.io import fits
from PIL import Image

from .common import at, d4r, error, gain, scene


def read(name):
    return tifffile.imread(at(name))


def nodata(name="out.tif"):
    return float(tifffile.TiffFile(name).pages[0].tags[42113].value)


heights, blank = read("%pictures/clean/nodata.tif"), read("%pictures/nodata.tif") == -9999
for name, is_blank in [("nodata", lambda values: values == -9999), ("nodata-nan", np.isnan)]:
    assert d4r(f"%pictures/{name}.tif out.tif") == ""
    result = read("out.tif")
    assert np.array_equal(is_blank(result), blank) and error(result[~blank], heights[~blank]) <= 2.5
    d4r(f"%pictures/{name}.tif out.tif --crop 20x10+30+40")
    assert np.array_equal(read("out.tif"), result[40:50, 30:50], equal_nan=True)
    d4r(f"%pictures/{name}.tif out.tif", command="upscale")
    result = read("out.tif")
    assert np.array_equal(is_blank(result), blank.repeat(2, 0).repeat(2, 1))
    assert result[~is_blank(result)].min() >= 170 and result[~is_blank(result)].max() <= 330
    d4r(f"%pictures/{name}.tif out.fits")
    assert np.array_equal(np.isnan(fits.getdata("out.fits"))[::-1], blank)
    d4r(f"%pictures/{name}.tif out.png")
    assert np.array_equal(np.asarray(Image.open("out.png").convert("RGBA"))[..., 3] == 0, blank)
d4r("%pictures/nodata.tif out.tif --strip")
assert nodata() == -9999

# A dark scene, whose bands end in different places.
bands = np.uint8(np.random.default_rng(0).choice([1, 1, 1, 9], (48, 64, 3)))
bands[:9], bands[:, :7, 1] = 0, 0
tifffile.imwrite("in.tif", bands, extratags=[(42113, 2, 0, "0", True)])
for command, factor in [("denoise", 1), ("upscale", 2)]:
    d4r("in.tif out.tif", command=command)
    assert np.array_equal(read("out.tif") == 0, (bands == 0).repeat(factor, 0).repeat(factor, 1))

clean, noisy = (900 * each for each in scene())
counts = np.where(np.eye(48, 64), -32768, noisy).astype(np.int16)
tifffile.imwrite("in.tif", counts, extratags=[(42113, 2, 0, "-32768", True)])
d4r("in.tif out.tif --depth 32")
assert np.array_equal(read("out.tif") == nodata(), counts == -32768)
fits.writeto("in.fits", counts, fits.Header({"BLANK": -32768}))
for options in ["", "--depth 32"]:
    d4r(f"in.fits out.fits {options}", command="upscale")
    assert np.array_equal(np.isnan(fits.getdata("out.fits"))[::2, ::2], counts == -32768), options

d4r("%pictures/offset-f64.tif out.tif")
assert error(read("out.tif") - 1e9, read("%pictures/clean/offset-f64.tif")) <= 0.25
for offset, kind in [(-4e12, np.float64), (2e9, np.int32), (4e9, np.uint32)]:
    tifffile.imwrite("in.tif", kind([offset + noisy, offset + noisy[::-1]]), photometric="minisblack")
    d4r("in.tif out.tif")
    assert read("out.tif").dtype == kind and gain(clean, noisy, read("out.tif")[0] - offset) > 6, kind

assert d4r("%pictures/four-frames.tif out.tif") == ""
assert all(
    error(*pair) <= 6 for pair in zip(read("out.tif"), read("%pictures/clean/four-frames.tif"), strict=True)
)
d4r("%pictures/four-frames.tif out.tif --crop 20x10+1+1", command="upscale")
assert read("out.tif").shape == (4, 10, 20)
planes = np.uint16([60 * noisy, noisy[::-1] / 4, 10 * noisy, np.where(clean > 450, 65535, 0)])
tifffile.imwrite("in.tif", planes, photometric="rgb", planarconfig="separate")
d4r("in.tif out.tif")
assert gain(clean[::-1] / 4, planes[1], read("out.tif")[1]) > 6 and np.array_equal(
    read("out.tif")[3], planes[3]
)
