"""Whatever a file measures in pixels means the same after a crop or an enlargement."""

import re

import numpy as np
import tifffile
from astropy.io import fits
from astropy.wcs import WCS
from PIL import Image

from .common import at, d4r, scene, set_tags, tags

PIXELS = np.float32(scene()[1])
# The command and its options, the factor, and the corner of the crop.
CHANGES = [
    ("upscale", "", 2, (0, 0)),
    ("denoise", "--crop 16x16+8+4", 1, (8, 4)),
    ("upscale", "--scale 1.5 --crop 30x20+9+6", 1.5, (9, 6)),
]


def changed(name, output):
    """Runs each change, and gives it as a map from the new pixels' edges to the old ones'."""
    for command, options, factor, corner in CHANGES:
        assert d4r(f"{name} {output} --strength 0 {options}", command=command) == "", name
        yield lambda x, y, factor=factor, corner=corner: ((x + corner[0]) / factor, (y + corner[1]) / factor)


def ground(name, x, y):
    geo = tifffile.TiffFile(at(name)).pages[0].tags
    if geo.valueof(34735, [0])[-1] == 2:
        x, y = x - 0.5, y - 0.5
    if 34264 in geo:
        return (np.reshape(geo[34264].value, (4, 4)) @ [x, y, 0, 1])[:2]
    ties = np.reshape(geo[33922].value, (-1, 6))
    if len(ties) > 1:
        return [x, y, 1] @ np.linalg.solve(np.c_[ties[:, :2], np.ones(3)], ties[:, 3:5])
    return ties[0, 3:5] + ([x, y] - ties[0, :2]) * geo[33550].value[:2] * [1, -1]


def doubles(tag, *values):
    return (tag, 12, len(values), values, True)


POINTS = (34735, 3, 8, (1, 1, 0, 1, 1025, 0, 1, 2), True)
for extras in [
    [doubles(33550, 30, 20, 0), doubles(33922, 3, 2, 0, 5000, 1000, 0), POINTS],
    [doubles(34264, 3, 1, 0, 5000, 2, -4, 0, 1000, 0, 0, 0, 0, 0, 0, 0, 1)],
    [doubles(33922, 0, 0, 0, 10, 50, 0, 64, 0, 0, 11, 51, 0, 0, 48, 0, 9, 49, 0)],
]:
    tifffile.imwrite("map.tif", PIXELS, extratags=extras, byteorder=">")
    for old in changed("map.tif", "out.tif"):
        assert np.allclose(ground("out.tif", 5, 7), ground("map.tif", *old(5, 7)), rtol=1e-12), extras
d4r("%pictures/geo.tif out.tif", command="upscale")
assert [list(ground("out.tif", n, n)) for n in (0, 1)] == [[500000, 100000], [500015, 99985]]
d4r("%pictures/geo.tif out.tif --crop 16x16+8+4")
assert tifffile.TiffFile("out.tif").pages[0].tags[33922].value == (0, 0, 0, 500240, 99880, 0)


def sky(name, x, y):
    header = fits.getheader(name)
    y = y if header.get("ROWORDER") == "TOP-DOWN" else header["NAXIS2"] - y
    return WCS(header).all_pix2world(x - 0.5, y - 0.5, 0)


BASE = {
    "CTYPE1": "RA---TAN",
    "CTYPE2": "DEC--TAN",
    "CRVAL1": 80.0,
    "CRVAL2": 20.0,
    "CRPIX1": 20.5,
    "CRPIX2": 9.0,
}
SIP = {
    "CTYPE1": "RA---TAN-SIP",
    "CTYPE2": "DEC--TAN-SIP",
    "A_ORDER": 2,
    "B_ORDER": 2,
    "A_2_0": 0.01,
    "B_1_1": 0.02,
}
for cards in [
    {"CDELT1": -0.01, "CDELT2": 0.02, "CROTA2": 30.0, "ROWORDER": "TOP-DOWN"},
    {"PC1_1": -0.01, "PC1_2": 0.002, "PC2_1": 0.003, "PC2_2": 0.01},
    {"CD1_1": -0.01, "CD1_2": 0.002, "CD2_1": 0.003, "CD2_2": 0.01, **SIP},
]:
    fits.writeto("sky.fits", PIXELS, fits.Header(BASE | cards), overwrite=True)
    for old in changed("sky.fits", "out.fits"):
        assert np.allclose(sky("out.fits", 5, 7), sky("sky.fits", *old(5, 7)), rtol=1e-10), cards
for command, options, expected in [
    ("upscale", "", [48.5, 32.5, -0.0005, 0.0005]),
    ("denoise", "--crop 16x16+8+4", [16.5, 4.5, -0.001, 0.001]),
]:
    assert d4r(f"%pictures/sky.fits out.fits {options}", command=command) == ""
    assert [fits.getval("out.fits", key) for key in ["CRPIX1", "CRPIX2", "CD1_1", "CD2_2"]] == expected


def ome(*names):
    return [re.findall(f' {name}="(.*?)"', tifffile.TiffFile("out.ome.tif").ome_metadata) for name in names]


assert d4r("%pictures/cells.ome.tif out.ome.tif --depth 32", command="upscale") == ""
assert ome("SizeX", "SizeY", "PhysicalSizeX", "PhysicalSizeY", "Type") == [
    ["96"],
    ["64"],
    ["0.25"],
    ["0.25"],
    ["float"],
]
assert {"DAPI", "GFP"} <= set(*ome("Name")) and tifffile.imread("out.ome.tif").shape == (2, 64, 96)
d4r("%pictures/cells.ome.tif out.ome.tif --crop 20x10+1+1")
assert ome("SizeX", "SizeY", "PhysicalSizeX") == [["20"], ["10"], ["0.5"]]
assert d4r("%pictures/two-descriptions.ome.tif out.ome.tif") == ""
assert {"DAPI", "GFP"} <= set(*ome("Name")) and tifffile.TiffFile("out.ome.tif").is_imagej
assert d4r("%pictures/named.ome.tif out.ome.tif") == "" and ome("FileName") == [[]]
assert tifffile.imread("out.ome.tif").shape == tifffile.imread(at("%pictures/named.ome.tif")).shape

labels = {"axes": "TYX", "unit": "um", "Labels": ["a", "b"], "ROI": b"Iout" + bytes(60)}
tifffile.imwrite("imagej.tif", np.stack([PIXELS] * 2), imagej=True, metadata=labels, resolution=(4, 4))
assert "regions" in d4r("imagej.tif out.tif --crop 30x20+9+6", command="upscale")
after = tifffile.TiffFile("out.tif")
assert [after.imagej_metadata.get(key) for key in ["Labels", "ROI", "xorigin"]] == [["a", "b"], None, -9]
assert after.pages[0].resolution == (8, 8)

Image.fromarray(np.uint8(255 * PIXELS)).save("sphere.jpg")
PANORAMA = ["CroppedAreaLeftPixels", "CroppedAreaTopPixels", "FullPanoWidthPixels", "FullPanoHeightPixels"]
PANORAMA += ["CroppedAreaImageWidthPixels", "CroppedAreaImageHeightPixels"]
set_tags(
    "sphere.jpg",
    "-SubjectArea=16 12 4 2",
    *(f"-{name}={value}" for name, value in zip(PANORAMA, [10, 20, 200, 100, 64, 48], strict=True)),
)
expected = [
    [20, 40, 400, 200, 128, 96, "32 24 8 4"],
    [18, 24, 200, 100, 16, 16, "8 8 4 2"],
    [24, 36, 300, 150, 30, 20, "15 12 6 3"],
]
assert [
    [tags("out.jpg")[name] for name in [*PANORAMA, "SubjectArea"]] for _ in changed("sphere.jpg", "out.jpg")
] == expected
