"""What training pairs are made from: photos, drawings and real cameras' grain."""

from pathlib import Path

import torch
from torch import Tensor

from . import scenes
from .drawings import drawings
from .files import read_bytes
from .imaging import change_some

DRAWINGS, DRAWN_SHARE = 64, 0.03
DULL, BUSY = 1.0, 8.0  # mean steps between pixels, in levels; a busy photo is drawn 8 times as often


class Material:
    def __init__(self, data: Path, device: torch.device) -> None:
        self.photos = read_bytes((data / "train").iterdir()).to(device)
        self.drawings = drawings(DRAWINGS, self.photos.shape[1]).to(device)
        grain = data / "grain"
        self.grain = read_bytes(grain.iterdir()).to(device) if grain.is_dir() else None
        steps = [photo[::4].float().diff(dim=1).abs().mean() for photo in self.photos]
        self.chances = torch.stack(steps).clamp(DULL, BUSY)

    def drawn(self, like: Tensor) -> Tensor:
        pages = torch.randint(DRAWINGS, (len(like),), device=like.device)
        return scenes.crops(self.drawings[pages], like.shape[-1])

    def scenes(self, count: int, side: int, soft_share: float) -> Tensor:
        x = scenes.crops(self.photos[torch.multinomial(self.chances, count, replacement=True)], side)
        change_some(DRAWN_SHARE, self.drawn, x)
        scenes.diversify(x, soft_share)
        return x
