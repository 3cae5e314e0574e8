"""Every frame of a stack gets cleaner, whatever the others hold, and keeps its mean."""

import numpy as np
import tifffile

from .common import at, d4r, error, gain, scene


def trip(frames, command="denoise"):
    tifffile.imwrite("in.tif", frames, photometric="minisblack")
    assert d4r("in.tif out.tif", command=command) == ""
    return tifffile.imread("out.tif")


def drawn(name):
    d4r(f"%pictures/{name} out.tif")
    return [
        tifffile.imread(each) for each in (at(f"%pictures/clean/{name}"), at(f"%pictures/{name}"), "out.tif")
    ]


clean, noisy, result = drawn("dim-channel.tif")
assert error(result[0], clean[0]) < 400 and error(result[1], clean[1]) <= 4, error(result[1], clean[1])
assert abs(result[1].mean() - noisy[1].mean()) < 1
clean, noisy, result = drawn("time-lapse.tif")
assert error(result, clean) <= 250 and abs(result.mean() / noisy.mean() - 1) < 0.003

# More frames than are measured, so that the odd ones are missed.
clean, noisy = (1000 * each for each in scene(70))
usual = trip(np.uint16(noisy))
for number, factor in [(0, 60), (33, 0.1), (34, 60)]:
    clean[number], noisy[number] = factor * clean[number], factor * noisy[number]
noisy[50] = noisy[51]
result = trip(np.uint16(noisy))
assert all(gain(clean[n], noisy[n], result[n]) > 6 for n in (0, 33, 34)) and np.array_equal(
    result[50], result[51]
)
assert gain(clean[1:33], noisy[1:33], result[1:33]) > gain(clean[1:33], noisy[1:33], usual[1:33]) - 0.3

random = np.random.default_rng(1)
for frames in [
    np.uint8(random.poisson(4.4, (3, 64, 64))),
    np.uint8(random.poisson(0.7, (3, 64, 64))),
    np.uint16(np.rint(random.normal(100.4, 2, (3, 64, 64)))),
    np.int16(random.normal(900, 700, (3, 64, 64))),
    np.float32(random.normal(0.03, 0.02, (3, 64, 64))),
]:
    for command in ["denoise", "upscale"]:
        result = trip(frames, command)
        shift = result.mean((1, 2), np.float64) / frames.mean((1, 2), np.float64) - 1
        most = 0.001 if frames.dtype == np.uint8 else 0.003
        assert np.abs(shift).max() < most, (command, frames.dtype, frames.mean(), shift)
        assert command == "upscale" or result.std() < frames.std()
