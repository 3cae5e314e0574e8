"""ffmpeg gets back cleaner frames in order and at their levels."""

import os
import subprocess

import numpy as np

from .common import gain, scene


def shell(line):
    line = line.replace("ffmpeg", "ffmpeg -v error -y").replace("d4r", os.environ["D4R"] + " --threads 4")
    return subprocess.run(["bash", "-o", "pipefail", "-c", line], check=True, stdout=subprocess.PIPE).stdout


def frames(line):
    return np.frombuffer(shell(f"{line} | ffmpeg -i - -f rawvideo -pix_fmt rgb24 -"), np.uint8).reshape(
        -1, 47, 64, 3
    )


fade = np.linspace(0.3, 1.2, 8).reshape(8, 1, 1, 1)
clean, noisy = (255 * fade * each.transpose(0, 2, 3, 1)[:, :47] for each in scene(8, 3))
np.uint8(noisy.clip(0, 255)).tofile("noisy")
y4m = [
    f"-f yuv4mpegpipe -strict -1 -pix_fmt {each}"
    for each in ["yuv420p", "yuvj420p", "yuv420p10le", "yuv422p", "yuv444p12le", "gray"]
]
for coding in y4m + [f"-f image2pipe -c:v {each}" for each in ["png", "ppm", "mjpeg -q 1 -pix_fmt yuvj444p"]]:
    source = f"ffmpeg -f rawvideo -pix_fmt rgb24 -s 64x47 -i {{}} {coding} -"
    np.uint8(clean).tofile("clean")
    ideal, before = frames(source.format("clean")), frames(source.format("noisy"))
    after = frames(source.format("noisy") + " | d4r denoise - - -q --model fast --device cpu")
    assert after.shape == before.shape and gain(ideal, before, after) > 4, (
        coding,
        gain(ideal, before, after),
    )
    assert np.abs(after.mean((1, 2, 3)) - before.mean((1, 2, 3))).max() < 0.6, coding

for pixels in ["yuv420p -s 63x47", "yuv422p10le", "yuvj444p"]:
    source = f"ffmpeg -f lavfi -i testsrc2=64x48:d=0.1 -f yuv4mpegpipe -strict -1 -pix_fmt {pixels} -"
    assert shell(source + " | d4r denoise - - -q --strength 0") == shell(source), pixels
assert shell(source + " | d4r upscale - - -q --model fast --device cpu").startswith(
    b"YUV4MPEG2 W128 H96 F25:1"
)
