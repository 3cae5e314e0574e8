"""A scanner's infrared is kept untouched."""

import numpy as np
import tifffile

from .common import d4r, gain, scene

assert d4r("@faults/scan_with_infrared.tif a.tif") == ""
assert (tifffile.imread("a.tif")[..., 3] == 200).all()
clean, noisy = (each.transpose(1, 2, 0) * 65535 for each in scene(4))
scan = np.uint16(noisy)
tifffile.imwrite(
    "in.tif", scan.transpose(2, 0, 1), photometric="rgb", planarconfig="separate", extrasamples=[0]
)
d4r("in.tif a.tif --crop 40x30+8+4")
result, part = tifffile.imread("a.tif").transpose(1, 2, 0), np.s_[4:34, 8:48, :3]
assert tifffile.TiffFile("a.tif").pages[0].extrasamples == (0,)
assert (
    np.array_equal(result[..., 3], scan[4:34, 8:48, 3]) and gain(clean[part], scan[part], result[..., :3]) > 6
)
assert "the channel 4" in d4r("in.tif a.png")
