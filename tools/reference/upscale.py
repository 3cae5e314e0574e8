"""The upscaling task: its training pairs and its scores."""

import random

import torch
import torch.nn.functional as F
from torch import Tensor

from . import damage, graphics, scenes
from .damage import bicubic
from .imaging import Pair, blur, change_some, change_some_pairs, store, to_grey, uniform
from .jpeg import jpeg
from .material import Material
from .network import Network
from .pairs import Pairs
from .scores import psnr, run

SCALE_PER_HINT = 40
# The share of the pairs at each scale. None is any scale from 1 to 4, drawn anew for each round.
SCALES = ((4, 0.46), (3, 0.07), (2, 0.28), (1, 0.06), (None, 0.065), (None, 0.065))
WARPED_SHARE = 0.5
# By look: the share that is only shrunk, and the share of scenes that are drawings or text.
UNHARMED_SHARES = {"faithful": 0.34, "sharp": 0.18}
DRAWN_SHARES = {"faithful": 0.13, "sharp": 0.22}


def detailed_crops(material: Material, count: int, side: int) -> Tensor:
    """Soft crops teach little about enlarging, so fewer of them are kept."""
    crops = material.crops(count * 8 // 5, side, WARPED_SHARE)
    bends = crops[:, 1, ::4].diff(n=2).abs().mean((1, 2))
    return crops[torch.multinomial(bends.clamp(0.5 / 255, 12 / 255), count)]


def make_scenes(material: Material, count: int, side: int, drawn_share: float) -> Tensor:
    x = detailed_crops(material, count, side)
    for share, change in (
        (0.27 * drawn_share, graphics.cartoon),
        (0.13 * drawn_share, lambda some: graphics.lettered(some, material.lettering(some))),
        (0.55 * drawn_share, material.artwork),
        (0.08 * drawn_share, material.drawn),
        (0.01, scenes.woven),
        (0.02, scenes.clipped),
        (0.006, graphics.slopes),
        (0.05, to_grey),
        (0.004, scenes.flat),
    ):
        change_some(share, change, x)
    return x


def pixel_art_pair(small: Tensor, ideal: Tensor) -> Pair:
    art = store(graphics.pixel_art(small))
    blocks = damage.resample(art, damage.box(damage.distances(art, ideal.shape[-1])))
    return art, blur(blocks, uniform(art, 0.1, 0.15) * ideal.shape[-1] / art.shape[-1])


def slope_pair(small: Tensor, ideal: Tensor) -> Pair:
    """Not rounded to 8 bits, so the estimate is already right."""
    slopes = graphics.slopes(ideal)
    return bicubic(slopes, small.shape[-1]), slopes


def make_pairs(material: Material, count: int, side: int, look: str) -> Pairs:
    ideal = make_scenes(material, count, side, DRAWN_SHARES[look])
    ends = (torch.tensor([share for _, share in SCALES[:-1]]).cumsum(0) * count).round().long()
    estimates, hints = [], []
    for (scale, _), part in zip(SCALES, ideal.tensor_split(ends.tolist()), strict=True):
        if not len(part):
            continue
        small_side, cut = (
            round(side / (scale or 4 ** random.random())),
            int(len(part) * UNHARMED_SHARES[look]),
        )
        small = torch.cat([damage.unharmed(part[:cut], small_side), damage.harmed(part[cut:], small_side)])
        change_some_pairs(0.012, pixel_art_pair, (small, part))
        change_some_pairs(0.015, slope_pair, (small, part))
        estimates.append(bicubic(small, side))
        hints.append(part.new_full((len(part),), side / small_side / SCALE_PER_HINT))
    return Pairs(torch.cat(estimates), torch.cat(hints), ideal)


def enlarge(net: Network, small: Tensor, factor: int) -> Tensor:
    return run(net, bicubic(small, small.shape[-1] * factor), factor / SCALE_PER_HINT)


def scores(net: Network, photos: Tensor) -> dict[str, float]:
    found = {}
    for factor in (2, 4):
        small = store(bicubic(photos, photos.shape[-1] // factor))
        with torch.random.fork_rng([photos.device] if photos.is_cuda else []):
            torch.manual_seed(0)  # which pictures get their colours halved
            padded = F.pad(small, (0, -small.shape[-1] % 16) * 2, "replicate")
            compressed = store(jpeg(padded, small.new_ones(1, 1, 1, 1)))[
                ..., : small.shape[-1], : small.shape[-1]
            ]
        for name, x in (("clean", small), ("jpeg50", compressed)):
            found[f"x{factor}_{name}"] = psnr(store(enlarge(net, x, factor)), photos)
    return found
