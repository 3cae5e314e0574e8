"""A checksum is heeded and a flat JPEG is not taken for blanked."""

from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from .common import d4r, scene

tifffile.imwrite("a.tif", np.uint8(255 * scene()[1]), compression="zlib", compressionargs={"level": 0})
data = bytearray(Path("a.tif").read_bytes())
data[-500] ^= 64
Path("a.tif").write_bytes(data)
assert "damaged TIFF" in d4r("a.tif b.tif", 1)
for optimize in [False, True]:
    Image.new("RGB", (900, 900)).save("black.jpg", optimize=optimize)
    d4r("black.jpg b.jpg --strength 0")
