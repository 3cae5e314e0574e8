"""Wide colours mean the same under a profile's own curve, and under OpenEXR's chromaticities."""

import io

import numpy as np
import OpenEXR
from PIL import Image, ImageCms

from .common import d4r

P3 = np.array([[230, 50, 40], [50, 210, 60], [50, 80, 200], [128, 128, 128]])


def patches(values):
    height, width = values.shape[:2]
    return np.float64(values[height // 2, width // 8 :: width // 4])


def in_p3(name):
    picture = Image.open(name).convert("RGB")
    own, p3 = (io.BytesIO(Image.open(each).info["icc_profile"]) for each in (name, "p3.png"))
    return patches(
        np.asarray(ImageCms.profileToProfile(picture, own, p3, ImageCms.Intent.RELATIVE_COLORIMETRIC))
    )


d4r("%pictures/p3-lossless.jxl p3.png --strength 0")
assert d4r("%pictures/profile-lossy.jxl a.png --strength 0") == ""
assert np.abs(in_p3("a.png") - P3).max() <= 6, in_p3("a.png")

for name in ["p3.png", "a.png"]:
    d4r(f"{name} a.exr --strength 0")
    exr = OpenEXR.File("a.exr")
    assert np.allclose(
        exr.header()["chromaticities"], [0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329], atol=0.002
    )
    assert np.allclose(patches(exr.channels()["RGB"].pixels), ((P3 / 255 + 0.055) / 1.055) ** 2.4, atol=0.03)
    d4r("a.exr b.png --strength 0")
    assert np.abs(in_p3("b.png") - P3).max() <= 6
