"""Each kind of TIFF stack keeps its shape, type and header."""

import os
from pathlib import Path

import numpy as np
import tifffile

from .common import d4r, gain, scene

clean, noisy = (4000 * each for each in scene(3, 2))
labels = {"axes": "TCYX", "finterval": 0.5, "Labels": list("abcdef")}
kinds = [
    ("u2", {"imagej": True, "metadata": labels, "resolution": (2.5, 2.5)}),
    (">u2", {"imagej": True, "metadata": labels, "truncate": True}),
    ("f4", {"imagej": True, "metadata": labels}),
    ("i2", {"ome": True, "metadata": {"axes": "TCYX", "PhysicalSizeX": 0.2}, "compression": "zstd"}),
    (">f8", {"bigtiff": True, "tile": (32, 32)}),
    ("u4", {"truncate": True}),
]
for kind, options in kinds:
    tifffile.imwrite("in.tif", noisy.astype(kind), photometric="minisblack", **options)
    assert d4r("in.tif out.tif") == "", kind
    before, after = tifffile.TiffFile("in.tif"), tifffile.TiffFile("out.tif")
    for fact in ["shape", "dtype", "axes", "kind"]:
        assert getattr(before.series[0], fact) == getattr(after.series[0], fact), (kind, fact)
    assert (before.imagej_metadata, before.ome_metadata) == (after.imagej_metadata, after.ome_metadata)
    assert before.pages[0].resolution == after.pages[0].resolution and len(after.pages) == 6
    assert all(gain(clean[at], noisy[at], after.asarray()[at]) > 7 for at in np.ndindex(3, 2)), kind

tifffile.imwrite("in.tif", np.uint16(noisy), ome=True, photometric="minisblack")
for line, command, size in [
    ("--crop 20x10+0+0", "denoise", (10, 20)),
    ("--strength 0", "upscale", (96, 128)),
]:
    assert d4r(f"in.tif out.tif {line}", command=command) == ""
    assert tifffile.imread("out.tif").shape == (3, 2, *size)
Path("cut.tif").write_bytes(Path("out.tif").read_bytes()[:-20000])
assert "damaged TIFF" in d4r("cut.tif other.tif", 1) and not os.path.exists("other.tif")

green = np.uint16(np.outer([0, 257, 0], range(256)))
tifffile.imwrite("in.tif", np.uint8(noisy[:, 0] / 16), imagej=True, colormap=green)
d4r("in.tif out.tif --strength 0")
assert np.array_equal(tifffile.imread("out.tif"), tifffile.imread("in.tif"))
assert np.array_equal(tifffile.TiffFile("out.tif").pages[0].colormap, green)
