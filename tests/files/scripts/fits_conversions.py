"""FITS crosses to other formats with its first row lowest."""

import os
import shutil

import numpy as np
import tifffile
from astropy.io import fits

from .common import at, d4r

os.mkdir("in")
shutil.copy(at("@faults/exposure.fits"), "in")
d4r("in out")
assert (
    fits.getheader("out/exposure.fits")["EXPTIME"] == 30
    and fits.getdata("out/exposure.fits").dtype == np.uint16
)
assert "FITS header" in d4r("in/exposure.fits a.tif --strength 0")
assert np.array_equal(tifffile.imread("a.tif")[::-1], fits.getdata("in/exposure.fits"))
d4r("@faults/stack_one_directory.tif a.fits --strength 0")
assert np.array_equal(fits.getdata("a.fits")[:, ::-1], tifffile.imread(at("@faults/stack_one_directory.tif")))
assert "differ in size" in d4r("@tiff/multi_page.tif b.fits", 1)
