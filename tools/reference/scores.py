"""The validation scores, as `d4r eval` gives them but for the noise's seed."""

from pathlib import Path

import torch
from torch import Tensor

from .files import read_planes
from .imaging import store
from .network import Network, fastest_dtype
from .noise_left import noise_left

PAIRED_SETS = ("cc15", "sidd40", "micro")


@torch.no_grad()
def run(net: Network, x: Tensor, hint: float) -> Tensor:
    return torch.cat([net(part, part.new_full((len(part),), hint), fastest_dtype(x)) for part in x.split(8)])


def denoise(net: Network, noisy: Tensor, sigma: float = 0) -> Tensor:
    """With an 8-bit result, in which equal channels stay equal. sigma is the hint, on the 0..255 scale."""
    result = run(net, noisy, sigma / 255)
    is_grey = (noisy == noisy[:, :1]).flatten(1).all(1).view(-1, 1, 1, 1)
    return store(torch.where(is_grey, result.mean(1, keepdim=True), result))


def psnr(result: Tensor, clean: Tensor) -> float:
    """The mean over the pictures. A perfect one counts as 100 dB."""
    return (-10 * (result - clean).square().mean((1, 2, 3)).clamp(min=1e-10).log10()).mean().item()


class Validation:
    """Kodak24, and whichever sets of real noise the data has."""

    def __init__(self, data: Path, device: torch.device) -> None:
        val = data / "val"
        self.kodak = read_planes((val / "kodak24").iterdir()).to(device)
        self.pairs = {
            name: [read_planes(val.glob(f"{name}/*.{role}.*")).to(device) for role in ("noisy", "clean")]
            for name in PAIRED_SETS
            if (val / name).is_dir()
        }
        self.wild = [read_planes([path]).to(device) for path in sorted(val.glob("wild/*"))]

    def scores(self, net: Network, sigmas: tuple[int, ...] = (25,)) -> dict[str, float]:
        """Blind. Kodak24 gets unclipped float noise, as the published tables have it."""
        random = torch.Generator(self.kodak.device).manual_seed(0)
        unit = torch.randn(self.kodak.shape, generator=random, device=self.kodak.device) / 255
        found = {f"kodak{s}": psnr(denoise(net, self.kodak + unit * s), self.kodak) for s in sigmas}
        found |= {name: psnr(denoise(net, noisy), clean) for name, (noisy, clean) in self.pairs.items()}
        if left := [noise_left(noisy, denoise(net, noisy)) for noisy in self.wild]:
            found |= {"grain": sum(left) / len(left), "most": max(left)}
        return found
