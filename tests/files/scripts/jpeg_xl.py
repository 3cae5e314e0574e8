"""JPEG XL is read as libjxl reads it."""

from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image

from .common import d4r
from .phone_pictures import assert_near, decoded, exif, profile, rgba

for kind, channels, lossless in [("u1", 3, False), ("u1", 4, True), ("u2", 3, False), ("u2", 1, True)]:
    white = np.iinfo(kind).max
    imagecodecs.imwrite(
        "a.jxl",
        (rgba[..., :channels].squeeze() * white).astype(kind),
        lossless=lossless,
        distance=0 if lossless else 1,
    )
    assert_near(decoded("a.jxl"), imagecodecs.imread("a.jxl"), white)
Image.fromarray(np.uint8(255 * rgba[..., :3])).save("a.jpg", exif=exif, icc_profile=profile)
whole = imagecodecs.jpegxl_encode_jpeg(Path("a.jpg").read_bytes())
Path("a.jxl").write_bytes(whole)
assert_near(decoded("a.jxl"), imagecodecs.imread("a.jxl"))
assert Image.open("out.png").getexif()[271] == "TestMake"
Path("cut.jxl").write_bytes(imagecodecs.jpegxl_encode(np.uint8(255 * rgba))[:-200])
assert "damaged JPEG XL" in d4r("cut.jxl out.png", 1)
