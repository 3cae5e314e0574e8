"""What the scripts for HEIC, AVIF and JPEG XL share."""

import imagecodecs
import numpy as np
import pillow_heif
from PIL import Image, ImageCms

from .common import d4r, scene

pillow_heif.register_heif_opener()
rgba = scene(4)[1].transpose(1, 2, 0)[:47, :61]


def decoded(name, warnings=""):
    assert d4r(f"{name} out.png --strength 0") == warnings
    return imagecodecs.imread("out.png")


def assert_near(ours, theirs, white=255):
    assert ours.shape == np.shape(theirs), (ours.shape, np.shape(theirs))
    error = np.abs(255 / np.iinfo(ours.dtype).max * ours - 255 / white * np.array(theirs))
    assert error.mean() < 0.5, error.mean()


profile, exif = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), Image.Exif()
exif[271] = "TestMake"
