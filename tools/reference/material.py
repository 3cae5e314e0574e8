"""What training pairs are made from: photos, drawings and real cameras' grain."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from . import scenes
from .drawings import drawings
from .files import read_bytes
from .imaging import blur, change_some, rms

DRAWINGS, DRAWN_SHARE = 64, 0.04
PATCH = 128  # the side of a piece of grain
DULL, BUSY = 1.0, 8.0  # mean steps between pixels, in levels; a busy photo is drawn 8 times as often


def looks_like_grain(detail: Tensor) -> Tensor:
    """Even, without outliers, and much the same when turned, which lines and weaves are not."""
    energy = (detail / rms(detail)).square().mean(1, keepdim=True)
    is_even = F.avg_pool2d(energy, 16).std((1, 2, 3)) < 0.35
    has_no_outliers = energy.square().mean((1, 2, 3)) < 3.8
    spectrum = F.avg_pool2d(torch.fft.fft2(detail / rms(detail), norm="ortho").abs().square().mean(1), 8)
    has_no_direction = (spectrum - spectrum.rot90(1, (1, 2))).abs().mean((1, 2)) < 0.4
    return is_even & has_no_outliers & has_no_direction & (rms(detail).flatten() > 1)


def grain_of(photos: Tensor) -> Tensor:
    """The parts of the photos that look like grain, less their blur, in the form of the grain folder.

    If such texture were only ever a target, a network would keep any grain that no generator makes.
    """
    found = []
    for some in photos.split(64):
        patches = some.unfold(1, PATCH, PATCH).unfold(2, PATCH, PATCH).flatten(0, 2).float()
        detail = patches - blur(patches, patches.new_full((), 3))
        found.append((128 + 24 * detail / rms(detail))[looks_like_grain(detail)])
    return torch.cat(found).round().clamp(0, 255).byte().permute(0, 2, 3, 1)


def views_of(pages: Tensor, like: Tensor) -> Tensor:
    return scenes.crops(pages[torch.randint(len(pages), (len(like),), device=like.device)], like.shape[-1])


class Material:
    def __init__(self, data: Path, device: torch.device) -> None:
        self.photos = read_bytes((data / "train").iterdir()).to(device)
        self.drawings = drawings(DRAWINGS, self.photos.shape[1]).to(device)
        self.pages = self.texts = self.drawings
        if (data / "drawn").is_dir():
            self.pages = read_bytes(data.glob("drawn/*")).to(device)
            self.texts = read_bytes(data.glob("drawn/text-*")).to(device)
        self.grain = grain_of(self.photos)
        if (data / "grain").is_dir():
            cameras = read_bytes((data / "grain").iterdir()).to(device)
            repeats = max(len(self.grain) // len(cameras), 1)  # so that both are drawn about as often
            self.grain = torch.cat([self.grain, *[cameras] * repeats])
        steps = [photo[::4].float().diff(dim=1).abs().mean() for photo in self.photos]
        self.chances = torch.stack(steps).clamp(DULL, BUSY)

    def drawn(self, like: Tensor) -> Tensor:
        return views_of(self.drawings, like)

    def artwork(self, like: Tensor) -> Tensor:
        return views_of(self.pages, like)

    def lettering(self, like: Tensor) -> Tensor:
        return views_of(self.texts, like)

    def crops(
        self, count: int, side: int, warped_share: float = scenes.WARPED_SHARE, recoloured: bool = True
    ) -> Tensor:
        photos = self.photos[torch.multinomial(self.chances, count, replacement=True)]
        return scenes.crops(photos, side, warped_share, recoloured)

    def scenes(self, count: int, side: int, soft_share: float | None) -> Tensor:
        x = self.crops(count, side)
        if soft_share is not None:
            change_some(DRAWN_SHARE, self.drawn, x)
            scenes.diversify(x, soft_share)
        return x
