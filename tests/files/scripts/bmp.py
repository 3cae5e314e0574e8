"""BMP is read and written."""

import numpy as np
from PIL import Image

from .common import at, d4r, gain, scene
from .phone_pictures import decoded, rgba

assert np.array_equal(decoded("@faults/colour.bmp"), Image.open(at("@faults/colour.bmp")))
Image.fromarray(np.uint8(255 * rgba[..., :3])).save("a.bmp", dpi=(300, 300))
assert d4r("a.bmp out.bmp") == "" and round(Image.open("out.bmp").info["dpi"][0]) == 300
assert (
    gain(255 * scene(4)[0].transpose(1, 2, 0)[:47, :61, :3], Image.open("a.bmp"), Image.open("out.bmp")) > 6
)
