"""JPEG's loss, without its files."""

import math
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from .imaging import either, to_rgb, to_ycc

# JPEG's quantisation tables: ITU-T T.81, annex K.
LUMA_STEPS = [
    [16, 11, 10, 16, 24, 40, 51, 61],
    [12, 12, 14, 19, 26, 58, 60, 55],
    [14, 13, 16, 24, 40, 57, 69, 56],
    [14, 17, 22, 29, 51, 87, 80, 62],
    [18, 22, 37, 56, 68, 109, 103, 77],
    [24, 35, 55, 64, 81, 104, 113, 92],
    [49, 64, 78, 87, 103, 121, 120, 101],
    [72, 92, 95, 98, 112, 100, 103, 99],
]
CHROMA_STEPS = [
    [17, 18, 24, 47, 99, 99, 99, 99],
    [18, 21, 26, 66, 99, 99, 99, 99],
    [24, 26, 56, 99, 99, 99, 99, 99],
    [47, 66, 99, 99, 99, 99, 99, 99],
    [99, 99, 99, 99, 99, 99, 99, 99],
    [99, 99, 99, 99, 99, 99, 99, 99],
    [99, 99, 99, 99, 99, 99, 99, 99],
    [99, 99, 99, 99, 99, 99, 99, 99],
]


@cache
def tables(side: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The transform of every 8x8 block as one matrix, and the steps at quality 50."""
    i = torch.arange(8.0)
    dct = torch.cos((2 * i + 1) * i[:, None] * math.pi / 16) / 2
    dct[0] /= math.sqrt(2)
    steps = torch.tensor([LUMA_STEPS, CHROMA_STEPS]).repeat(1, side // 8, side // 8)
    return torch.block_diag(*[dct] * (side // 8)).to(device), steps.float().to(device)


def jpeg(x: Tensor, coarseness: Tensor, halved_share: float = 0.6) -> Tensor:
    """A coarseness of 0.04 is quality 98, 1 is 50 and 3.3 is 15. A share has its colours halved in size."""
    dct, steps = tables(x.shape[-1], x.device)
    steps = (steps * coarseness).round().clamp(1, 255) / 255

    def code(plane: Tensor, step: Tensor) -> Tensor:
        n = plane.shape[-1]
        d, step = dct[:n, :n], step[..., :n, :n]
        return d.T @ ((d @ plane @ d.T / step).round() * step) @ d

    ycc = to_ycc(x - 0.5)
    half = F.interpolate(code(F.avg_pool2d(ycc[:, 1:], 2), steps[:, 1:]), scale_factor=2, mode="bilinear")
    chroma = either(halved_share, half, code(ycc[:, 1:], steps[:, 1:]))
    return to_rgb(torch.cat([code(ycc[:, :1], steps[:, :1]), chroma], 1)) + 0.5
