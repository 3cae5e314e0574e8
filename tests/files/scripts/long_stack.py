"""A stack or stream far longer than the memory allowed goes through."""

from pathlib import Path

import numpy as np
import tifffile
from astropy.io import fits

frames = np.zeros((400, 512, 512), np.uint8)
tifffile.imwrite("in.tif", frames)
fits.writeto("in.fits", frames)
Path("in.y4m").write_bytes(b"YUV4MPEG2 W512 H512 Cmono\n" + 400 * (b"FRAME\n" + frames[0].tobytes()))
