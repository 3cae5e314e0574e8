"""AVIF is read as libavif reads it."""

import imagecodecs
import numpy as np
from PIL import Image

from .common import d4r, scene
from .phone_pictures import assert_near, decoded, rgba

smooth = scene(4)[0].transpose(1, 2, 0)[:47, :61]
for bits, channels, chroma in [(8, 3, "444"), (8, 4, "444"), (10, 3, "444"), (12, 3, "444"), (8, 1, "400")]:
    samples = (rgba[..., :channels].squeeze() * (2**bits - 1)).astype(np.uint8 if bits == 8 else np.uint16)
    imagecodecs.imwrite("a.avif", samples, level=80, bitspersample=bits, pixelformat=f"yuv{chroma}")
    assert_near(decoded("a.avif"), imagecodecs.imread("a.avif"), 2**bits - 1)
# libavif smooths chroma, and libheif does not.
picture = Image.fromarray(np.uint8(255 * smooth[..., :3])).resize((305, 235), Image.BICUBIC)
for options in [{}, {"range": "limited"}, {"subsampling": "4:2:2"}]:
    picture.save("a.avif", **options)
    assert np.abs(np.int16(decoded("a.avif")) - Image.open("a.avif")).mean() < 1
picture.save("film.avif", save_all=True, append_images=[picture.rotate(180)])
assert "animated AVIF" in d4r("film.avif out.png", 1)
