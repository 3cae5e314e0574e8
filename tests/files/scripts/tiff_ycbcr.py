"""YCbCr becomes RGB."""

import subprocess

import numpy as np
from PIL import Image

from .common import at, d4r, scene

colour = np.uint8(255 * scene(3)[0].transpose(1, 2, 0))
Image.fromarray(colour).save("rgb.png")
subprocess.run(["ffmpeg", "-v", "error", "-i", "rgb.png", "-pix_fmt", "yuv420p", "halved.tif"], check=True)
d4r("halved.tif a.png --strength 0")
assert np.abs(np.int16(Image.open("a.png")) - colour).mean() < 3
d4r("@faults/ycbcr.tif a.png --strength 0")
assert np.abs(np.int16(Image.open("a.png")) - Image.open(at("@faults/colour.bmp"))).max() <= 3
