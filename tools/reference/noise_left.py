"""For real pictures without a clean twin: the share of their flattest parts' grain that a denoiser left.

A blur scores well here, so read it beside a PSNR.
"""

import argparse
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from .files import read_planes

BLOCK = 12  # pixels on a side
FLATTEST = 0.1  # the share of the blocks that count
SIGMA, REACH = 2, 8  # of the blur that grain is finer than


def grain_energy(x: Tensor) -> Tensor:
    """Of each block."""
    taps = torch.exp(-0.5 * (torch.arange(-REACH, REACH + 1, device=x.device) / SIGMA) ** 2)
    low = x
    for _ in range(2):
        padded = torch.cat([low[..., :REACH].flip(-1), low, low[..., -REACH:].flip(-1)], -1)
        low = (padded.unfold(-1, len(taps), 1) @ (taps / taps.sum())).mT
    return F.avg_pool2d((x - low).square().mean(1), BLOCK)


def noise_left(noisy: Tensor, result: Tensor) -> float:
    """Both are [1, RGB, y, x]. Blocks near black or white have no grain to judge by."""
    level = 255 * F.avg_pool2d(noisy.mean(1), BLOCK)
    usable = (level > 12) & (level < 243)
    before, after = (grain_energy(x)[usable].quantile(FLATTEST) for x in (noisy, result))
    return (after / before).sqrt().item()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.reference.noise_left", description=__doc__)
    parser.add_argument("noisy", type=Path, help="a folder of pictures")
    parser.add_argument("results", type=Path, help="a folder of their results, under the same names")
    args = parser.parse_args()
    shares = []
    for path in sorted(args.noisy.iterdir()):
        shares.append(noise_left(read_planes([path]), read_planes([args.results / path.name])))
        print(f"{path.stem:20} {shares[-1]:.2f}")
    print(f"mean {sum(shares) / len(shares):.3f}, most {max(shares):.2f}")


if __name__ == "__main__":
    main()
