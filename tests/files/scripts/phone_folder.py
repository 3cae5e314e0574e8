"""A folder of a phone gets formats that d4r writes."""

import os

import imagecodecs
import numpy as np
from PIL import Image

from .common import d4r
from .phone_pictures import rgba

os.mkdir("in")
picture = Image.fromarray(np.uint8(255 * rgba))
for name in ["a.HEIC", "b.heic", "b.JPG", "c.avif", "c.heic"]:
    picture.convert("RGB").save(f"in/{name}")
picture.save("in/alpha.avif")
imagecodecs.imwrite("in/deep.jxl", np.uint16(65535 * rgba[..., :3]))
d4r("in out")
expected = ["a.jpg", "alpha.png", "b.JPG", "b.heic.jpg", "c.avif.jpg", "c.heic.jpg", "deep.png"]
assert sorted(os.listdir("out")) == expected
d4r("in/a.HEIC")
assert Image.open("in/a.denoised.jpg").format == "JPEG"
assert "d4r writes" in d4r("in/a.HEIC out.heic", 2)
