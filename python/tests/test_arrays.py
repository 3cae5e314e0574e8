import doctest
from importlib import import_module

import d4r
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

WHITES = {
    "u1": 255,
    "u2": 4095,
    "u4": 1e6,
    "i1": 127,
    "i2": 2e4,
    "i4": 1e8,
    "i8": 1e5,
    "f2": 1,
    "f4": 9,
    "f8": 1,
}
JOBS = [
    ("denoise", "--sigma 12 --luma 0.7", {"sigma": 12, "luma": 0.7}),
    ("denoise", "--crop 20x10+7+9 --range full", {"crop": (7, 9, 20, 10), "range": "full"}),
    ("upscale", "--scale 1.5", {"scale": 1.5}),
    ("upscale", "--look faithful --transfer linear", {"look": "faithful", "transfer": "linear"}),
    ("deblur", "--blur 30", {"blur": 30}),
]


def through_command(command, line, array, **options):
    tifffile.imwrite("in.tif", array, **options)
    command(f"{line} in.tif out.tif --model fast --device cpu")
    return tifffile.imread("out.tif")


@pytest.mark.parametrize("dtype", WHITES)
def test_each_type_gives_the_commands_pixels(dtype, command, scene, fast):
    noisy = (scene(40, 48) * WHITES[dtype]).astype(dtype)
    clean = d4r.denoise(noisy, **fast)
    assert_array_equal(clean, through_command(command, "denoise", noisy), strict=True)
    assert np.diff(clean[:, :20].astype(float)).std() < np.diff(noisy[:, :20].astype(float)).std() / 3


@pytest.mark.filterwarnings("ignore:.*no deblur model")
@pytest.mark.parametrize(("job", "flags", "keywords"), JOBS)
def test_each_job_gives_the_commands_pixels(job, flags, keywords, command, scene, cells, fast):
    rgba = np.moveaxis(scene(4, 40, 48) * 255, 0, -1).astype(np.uint8)
    for array, axes, photometric in [(rgba, None, "rgb"), (cells[:2], "TCYX", "minisblack")]:
        expected = through_command(command, f"{job} {flags}", array, photometric=photometric)
        assert_array_equal(getattr(d4r, job)(array, axes=axes, **keywords, **fast), expected, strict=True)


def test_strides_byte_order_and_the_order_of_axes_change_nothing(cells, fast):
    expected, before = d4r.denoise(cells, axes="TCYX", **fast), cells.copy()
    cells.flags.writeable = False
    backwards, spread = cells[:, :, ::-1].copy()[:, :, ::-1], np.repeat(cells, 2, axis=3)[..., ::2]
    for array in [backwards, spread, np.asfortranarray(cells), cells.astype(">u2")]:
        result = d4r.denoise(array, axes="TCYX", **fast)
        assert result.dtype == array.dtype
        assert_array_equal(result, expected)
    turned = d4r.denoise(cells.transpose(3, 0, 2, 1), axes="xtyc", **fast)
    assert_array_equal(turned, expected.transpose(3, 0, 2, 1))
    assert_array_equal(cells, before)


def test_thin_and_empty_stacks_keep_their_shape(fast):
    for shape, axes in [((1, 1), "YX"), ((5, 1), "YX"), ((0, 8, 8), "TYX"), ((2, 8, 8), "SYX")]:
        assert d4r.denoise(np.full(shape, 100, np.uint16).T, axes=axes[::-1], **fast).shape == shape[::-1]


def test_blanks_stay_and_repairs_are_warned_of(scene, fast):
    noisy = scene(40, 48).astype(np.float32)
    noisy[5:9, 5:9] = np.nan
    assert_array_equal(np.isnan(d4r.denoise(noisy, **fast)), np.isnan(noisy))
    with pytest.warns(d4r.RestorationWarning, match="best has no upscale model") as caught:
        d4r.upscale(noisy[:8, 10:18], model="best", device="cpu")
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("shape", "keywords", "error", "words"),
    [
        ((10, 32, 32), {}, ValueError, "ambiguous: give axes"),
        ((3, 32, 3), {}, ValueError, "ambiguous"),
        ((32,), {}, ValueError, "two axes"),
        ((0, 32), {}, ValueError, "empty"),
        ((32, 32), {"axes": "TYX"}, ValueError, "one letter for each"),
        ((32, 32), {"axes": "YY"}, ValueError, "one Y, one X"),
        ((32, 32, 7), {"axes": "YXS"}, ValueError, "other channels"),
        ((32, 32), {"strength": 2}, ValueError, "strength is 2"),
        ((32, 32), {"range": "some"}, ValueError, "'auto', 'full'"),
        ((32, 32), {"crop": (30, 0, 8, 8)}, ValueError, "32x32"),
        ((32, 32), {"crop": (0, 0, 0, 8)}, ValueError, "0x8"),
        ((32, 32), {"max_pixels": 100}, ValueError, "limit"),
        ((32, 32), {"model": "slow"}, ValueError, "not a built-in"),
        ((32, 32), {"device": "gpu"}, ValueError, "not a device"),
        ((32, 32), {"device": "cuda:99"}, RuntimeError, "cuda:99"),
        ((32, 32), {"quality": 90}, TypeError, "quality"),
    ],
)
def test_mistakes_are_ordinary_exceptions(shape, keywords, error, words, fast):
    with pytest.raises(error, match=words):
        d4r.denoise(np.zeros(shape, np.uint8), **fast | keywords)


def test_other_samples_are_refused():
    for array in [np.zeros((8, 8), bool), np.zeros((8, 8), complex), np.ma.zeros((8, 8)), "photo.jpg"]:
        with pytest.raises(TypeError):
            d4r.denoise(array)


@pytest.mark.parametrize("module", ["d4r", "d4r._functions", "d4r._denoiser"])
def test_the_examples_run(module):
    failed, attempted = doctest.testmod(import_module(module))
    assert attempted and not failed


def test_neighbours_give_the_commands_pixels(command, cells, fast):
    for job in ["denoise", "upscale"]:
        line, metadata = f"{job} --neighbours on", {"axes": "TCYX"}
        expected = through_command(command, line, cells, imagej=True, metadata=metadata)
        assert_array_equal(getattr(d4r, job)(cells, axes="TCYX", neighbours=True, **fast), expected)
    swapped = d4r.upscale(cells.swapaxes(0, 1), axes="CTYX", neighbours=True, **fast)
    assert_array_equal(swapped.swapaxes(0, 1), expected)
    assert (expected != d4r.upscale(cells, axes="TCYX", **fast)).any()
    with pytest.raises(ValueError, match="T or Z"):
        d4r.denoise(cells, axes="QQYX", neighbours=True, **fast)
