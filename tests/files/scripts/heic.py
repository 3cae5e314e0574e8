"""HEIC is read as libheif reads it."""

from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image

from .common import d4r
from .phone_pictures import assert_near, decoded, rgba

picture = Image.fromarray(np.uint8(255 * rgba))
for mode, chroma in [("RGB", 420), ("RGB", 422), ("RGB", 444), ("RGBA", 420), ("L", 420)]:
    picture.convert(mode).save("a.heic", quality=80, chroma=chroma)
    assert_near(decoded("a.heic"), Image.open("a.heic"))
picture.convert("RGB").save("a.heic", matrix_coefficients=1, full_range_flag=0)
assert_near(decoded("a.heic"), Image.open("a.heic"))

pillow_heif.from_bytes("RGB;16", (61, 47), np.uint16(65535 * rgba[..., :3]).tobytes()).save("ten.heic")
theirs = pillow_heif.open_heif("ten.heic", convert_hdr_to_8bit=False, hdr_to_16bit=False)
assert theirs.info["bit_depth"] == 10 and decoded("ten.heic").dtype == np.uint16
assert_near(decoded("ten.heic"), np.asarray(theirs), 1023)

picture.convert("RGB").resize((150, 100)).save("grid.heic", tile_size=64)
assert b"grid" in Path("grid.heic").read_bytes()
assert_near(decoded("grid.heic"), Image.open("grid.heic"))
Path("cut.heic").write_bytes(Path("grid.heic").read_bytes()[:-200])
assert "damaged HEIC" in d4r("cut.heic out.png", 1)

picture.save("two.heic", save_all=True, append_images=[picture.rotate(180)])
assert "other pictures" in d4r("two.heic out.png")
