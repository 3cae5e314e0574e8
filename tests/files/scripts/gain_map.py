"""A gain map is where its index says."""

import os

import numpy as np
from PIL import Image, MpoImagePlugin

from .common import d4r, gain, scene

xmp = b'<x:xmpmeta><rdf:Description hdrgm:Version="1.0" xmp:Rating="4"/></x:xmpmeta>'
photo, gains = (Image.fromarray(np.uint8(255 * each)).convert("RGB") for each in scene()[::-1])
photo.save("in.jpg", "MPO", save_all=True, append_images=[gains], xmp=xmp)
assert d4r("in.jpg out.jpg") == ""
before, after = map(MpoImagePlugin.MpoImageFile, ["in.jpg", "out.jpg"])
assert gain(np.array(gains), before, after) > 5 and after.info["xmp"] == xmp
assert sum(entry["Size"] for entry in after.mpinfo[0xB002]) == os.path.getsize("out.jpg")
before.seek(1), after.seek(1)
assert np.array_equal(before, after)
assert "HDR gain map" in d4r("in.jpg out.png")
assert Image.open("out.png").info["xmp"] == xmp.replace(b' hdrgm:Version="1.0"', b"")
