"""ffmpeg's video denoisers, and a search for their best settings."""

import subprocess
from collections.abc import Sequence
from functools import cache
from itertools import combinations, product

import numpy as np
import torch
from torch import Tensor

from tools.reference.scores import psnr

STRENGTHS = [0.5, 2, 4, 6, 9, 13, 18, 25, 35, 50, 70, 100, 140, 200]
NEAR, FAR = [0.01, 0.02, 0.04, 0.06, 0.09, 0.13, 0.2, 0.3], [0.02, 0.04, 0.08, 0.16, 0.3, 0.6, 1.2, 2.5, 5]
# A filter's graph, and the values to try at each of its places. Their formats keep colours at full size.
FILTERS: dict[str, tuple[str, list[Sequence[float | str]]]] = {
    "hqdn3d": ("format=yuv444p16le,hqdn3d={0}:{1}:{2}:{3}", [STRENGTHS] * 4),
    "nlmeans": (
        "format={3},nlmeans=s={0}:p={1}:r={2}",
        [
            [1, 1.5, 2, 3, 4, 5, 6, 8, 10, 12, 15, 18, 22, 26, 30],
            [3, 5, 7, 9],
            [3, 5, 7, 11, 15],
            ["gbrp", "yuvj444p"],
        ],
    ),
    "atadenoise": (
        "format=yuv444p16le,atadenoise=0a={0}:0b={1}:1a={2}:1b={3}:2a={2}:2b={3}:s={4}:a={5}",
        [NEAR, FAR, NEAR, FAR, [5, 7, 9, 11], ["p", "s"]],
    ),
}


def filtered(clip: Tensor, graph: str) -> Tensor:
    """clip: [frame, RGB, y, x]. ffmpeg gets it in 8 bits."""
    frames = (clip.clamp(0, 1) * 255).round().byte().permute(0, 2, 3, 1).numpy()
    raw, size = ["-f", "rawvideo", "-pix_fmt", "rgb24"], f"{clip.shape[3]}x{clip.shape[2]}"
    command = ["ffmpeg", "-v", "error", "-filter_threads", "1", *raw, "-s", size, "-i", "-"]
    command += ["-vf", f"sws_flags=accurate_rnd+full_chroma_int;{graph}", *raw, "-"]
    result = np.frombuffer(subprocess.check_output(command, input=frames.tobytes()), np.uint8)
    return torch.tensor(result.reshape(frames.shape)).permute(0, 3, 1, 2) / 255


def best_graph(name: str, pairs: list[tuple[Tensor, Tensor]], side: int = 128) -> str:
    """Changes two settings at a time while the mean PSNR rises, on the middles of noisy and clean clips."""
    graph, choices = FILTERS[name]

    def middle(clip: Tensor) -> Tensor:
        top, left = ((n - side) // 2 for n in clip.shape[2:])
        return clip[..., top : top + side, left : left + side]

    noisy, clean = (torch.cat([middle(clip) for clip in clips], 3) for clips in zip(*pairs, strict=True))

    def graph_at(place: tuple[int, ...]) -> str:
        return graph.format(*(values[index] for values, index in zip(choices, place, strict=True)))

    @cache
    def score(place: tuple[int, ...]) -> float:
        result = filtered(noisy, graph_at(place))
        return psnr(torch.cat(result.split(side, 3)), torch.cat(clean.split(side, 3)))

    best, last = tuple(len(values) // 2 for values in choices), None
    while best != last:
        last = best
        for axes in combinations(range(len(choices)), 2):
            steps = [
                range(max(index - 1, 0), min(index + 2, len(values))) if axis in axes else [index]
                for axis, (index, values) in enumerate(zip(best, choices, strict=True))
            ]
            best = max([best, *product(*steps)], key=score)
    return graph_at(best)
