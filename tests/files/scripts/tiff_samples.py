"""A TIFF keeps its sample type."""

import numpy as np
import tifffile

from .common import at, d4r, gain, scene

clean, noisy = scene()
cases = [("i1", -100, 200), ("i2", -1024, 2000), ("i2", -30000, 60000), ("u4", 0, 4e9), ("u4", 100, 900)]
cases += [("i4", -500, 4000), ("i8", 0, 3000), ("f8", 0, 1), ("f8", 0, 1e-17), (">f8", 300, 20)]
for kind, black, span in cases:
    samples = (black + span * noisy).astype(kind)
    tifffile.imwrite("in.tif", samples, compression="zlib", predictor=kind != "i8")
    assert d4r("in.tif out.tif") == d4r("in.tif same.tif --strength 0") == ""
    result = tifffile.imread("out.tif")
    assert result.dtype.name == samples.dtype.name and np.array_equal(tifffile.imread("same.tif"), samples)
    assert gain(black + span * clean, samples, result) > 7, (kind, span)
    assert abs(result.mean() - samples.mean()) < 0.005 * span, (kind, span)
for name in ["int16", "uint32", "zstd"]:
    d4r(f"@faults/{name}.tif same.tif --strength 0")
    before, after = tifffile.imread(at(f"@faults/{name}.tif")), tifffile.imread("same.tif")
    assert before.dtype == after.dtype and np.array_equal(before, after)
tifffile.imwrite("in.tif", np.int16(60000 * noisy - 30000))
assert "below 0 are clipped" in d4r("in.tif out.png")
