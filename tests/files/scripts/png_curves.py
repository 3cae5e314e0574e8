"""A PNG's curve still holds in other formats."""

import io

import numpy as np
from PIL import Image, ImageCms

from .common import d4r

for name, outputs, level in [("linear_grey", "jpg tif webp ppm", 118), ("pq_white", "jpg tif", 254)]:
    for extension in outputs.split():
        d4r(f"@faults/{name}.png a.{extension}")
        picture = Image.open(f"a.{extension}")
        if profile := picture.info.get("icc_profile"):
            picture = ImageCms.profileToProfile(picture, io.BytesIO(profile), ImageCms.createProfile("sRGB"))
        assert abs(np.mean(picture) - level) < 2.5, (name, extension, np.mean(picture))
assert "cICP" in d4r("@faults/pq_white.png a.ppm")
