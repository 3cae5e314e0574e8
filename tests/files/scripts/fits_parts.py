"""FITS keeps its type, header and other parts."""

import numpy as np
from astropy.io import fits

from .common import d4r, gain, scene


def trip(parts, options=""):
    fits.HDUList(parts).writeto("in.fits", overwrite=True, checksum=True)
    warnings = d4r(f"in.fits out.fits {options}")
    after = fits.open("out.fits", checksum=True, memmap=False)
    after.verify("exception")
    return warnings, after


header = fits.Header({"EXPTIME": 30, "OBJECT": "M 31 / core", "CRPIX1": 3.5, "HISTORY": "stacked"})
for kind, span, frames in [
    ("u1", 255, ()),
    ("i1", 120, ()),
    ("i2", 900, (3,)),
    ("u2", 60000, (2,)),
    ("i4", 9000, ()),
    ("u4", 9000, (2, 3)),
    ("i8", 500, ()),
    ("f4", 0.01, (4,)),
    ("f8", 1e4, ()),
]:
    clean, noisy = (span * each for each in scene(*frames))
    warnings, after = trip([fits.PrimaryHDU(noisy.astype(kind), header)])
    assert (
        warnings == ""
        and after[0].data.dtype.name == np.dtype(kind).name
        and after[0].data.shape == clean.shape
    )
    assert gain(clean, noisy, after[0].data) > 6, kind
    assert all(after[0].header.cards[key].image == header.cards[key].image for key in header)
    d4r("in.fits same.fits --strength 0")
    assert np.array_equal(fits.getdata("same.fits"), fits.getdata("in.fits"))

clean, noisy = (np.float32(each) for each in scene())
noisy[:9, :20] = np.nan
table = fits.BinTableHDU.from_columns([fits.Column("flux", "E", array=[1, 2])])
parts = [
    fits.PrimaryHDU(header=header),
    fits.ImageHDU(noisy, header, "SCI"),
    fits.ImageHDU(clean, name="ERR"),
    table,
]
warnings, after = trip(parts)
assert "only the first image" in warnings and after[0].header["EXPTIME"] == 30
assert (
    np.array_equal(np.isnan(after["SCI"].data), np.isnan(noisy))
    and gain(clean[9:], noisy[9:], after["SCI"].data[9:]) > 6
)
assert np.array_equal(after["ERR"].data, clean) and list(after[3].data["flux"]) == [1, 2]
warnings, after = trip(parts, "--crop 20x10+0+0")
assert "other parts" in warnings and "CRPIX1" in after[0].header

counts = np.uint16(900 * scene()[1])
assert np.abs(trip([fits.PrimaryHDU(counts)], "--depth 32 --strength 0")[1][0].data - counts).max() < 0.01
fits.writeto("mosaic.fits", counts, fits.Header({"BAYERPAT": "RGGB"}))
assert "debayer" in d4r("mosaic.fits out.fits", 1)
