"""Each turn is made once and metadata stays."""

import numpy as np
from PIL import Image, ImageOps

from .common import d4r
from .phone_pictures import assert_near, decoded, exif, profile, rgba

picture = Image.fromarray(np.uint8(255 * rgba[..., :3]))
for name, options in [("a.heic", {"chroma": 444}), ("a.avif", {"subsampling": "4:4:4"})]:
    for exif[274] in range(1, 9):
        picture.save(name, exif=exif.tobytes(), icc_profile=profile, **options)
        assert_near(decoded(name), ImageOps.exif_transpose(Image.open(name)))
        d4r(f"{name} out.jpg --strength 0")
        result = Image.open("out.jpg")
        assert result.info["icc_profile"] == profile and result.getexif()[271] == "TestMake"
        assert result.getexif().get(274, 1) == 1 and result.width == (47 if exif[274] > 4 else 61)
