"""The upscaling task: its training pairs and its scores."""

import random
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from . import damage, graphics, scenes
from .damage import bicubic
from .imaging import Pair, blur, change_some, change_some_pairs, either, store, to_grey, uniform
from .jpeg import jpeg
from .material import Material
from .network import Network
from .pairs import Pairs
from .scores import psnr, run

SCALE_PER_HINT = 40
WARPED_SHARE = 0.5
SCALES = (4, 3, 2, 1, None, None)  # None is any scale from 1 to 4, drawn anew for each round
DAMAGES = (damage.unharmed, damage.posted, damage.aged, damage.grainy, damage.worn, damage.harmed)


@dataclass
class Mix:
    """A look's shares of the pairs."""

    scales: tuple[float, ...]
    damages: tuple[float, ...]
    drawn: float  # scenes that are drawings or text, beside those of the worn pairs


MIXES = {
    "faithful": Mix((0.42, 0.06, 0.32, 0.09, 0.055, 0.055), (0.38, 0.14, 0.11, 0.02, 0.07, 0.28), 0.11),
    "sharp": Mix((0.64, 0.05, 0.19, 0.04, 0.04, 0.04), (0.17, 0.24, 0.18, 0.05, 0.11, 0.25), 0.13),
}


def split(x: Tensor, shares: tuple[float, ...]) -> tuple[Tensor, ...]:
    """Views of x. Their lengths are rounded at random, so that a small share is not always empty."""
    return x.tensor_split((torch.tensor(shares[:-1]).cumsum(0) * len(x) + random.random()).long().tolist())


def detailed_crops(material: Material, count: int, side: int, recoloured: bool = True) -> Tensor:
    """Soft crops teach little about enlarging, so fewer of them are kept."""
    crops = material.crops(count * 8 // 5, side, WARPED_SHARE, recoloured)
    bends = crops[:, 1, ::4].diff(n=2).abs().mean((1, 2))
    return crops[torch.multinomial(bends.clamp(0.5 / 255, 12 / 255), count)]


def make_scenes(material: Material, count: int, side: int, look: str) -> Tensor:
    # To draw detail, a network must know what things look like, which negatives do not teach.
    x, drawn_share = detailed_crops(material, count, side, look != "sharp"), MIXES[look].drawn
    for share, change in (
        (0.2 * drawn_share, graphics.cartoon),
        (0.25 * drawn_share, lambda some: graphics.lettered(some, material.lettering(some))),
        (0.5 * drawn_share, material.artwork),
        (0.08 * drawn_share, material.drawn),
        (0.01, scenes.woven),
        (0.02, scenes.clipped),
        (0.006, graphics.slopes),
        (0.05, to_grey),
        (0.004, scenes.flat),
    ):
        change_some(share, change, x)
    return x


def damaged(material: Material, ideal: Tensor, side: int, look: str) -> Tensor:
    """The small pictures. Some of the ideal ones are changed in place, to suit their damage."""
    parts = dict(zip(DAMAGES, split(ideal, MIXES[look].damages), strict=True))
    # Ringing shows most on drawings. Under heavy noise, grain in the target would teach drawing it back.
    change_some(
        0.8,
        lambda x: graphics.inked(either(0.45, graphics.cartoon(x), material.artwork(x))),
        parts[damage.worn],
    )
    change_some(1, lambda x: either(0.5, scenes.softened(x), scenes.without_grain(x)), parts[damage.grainy])
    return torch.cat([harm(part, side) for harm, part in parts.items() if len(part)])


def pixel_art_pair(small: Tensor, ideal: Tensor) -> Pair:
    art = store(graphics.pixel_art(small))
    blocks = damage.resample(art, damage.box(damage.distances(art, ideal.shape[-1])))
    return art, blur(blocks, uniform(art, 0.1, 0.15) * ideal.shape[-1] / art.shape[-1])


def slope_pair(small: Tensor, ideal: Tensor) -> Pair:
    """Not rounded to 8 bits, so the estimate is already right."""
    slopes = graphics.slopes(ideal)
    return bicubic(slopes, small.shape[-1]), slopes


def make_pairs(material: Material, count: int, side: int, look: str) -> Pairs:
    ideal, estimates, hints = make_scenes(material, count, side, look), [], []
    for scale, part in zip(SCALES, split(ideal, MIXES[look].scales), strict=True):
        if not len(part):
            continue
        small_side = round(side / (scale or 4 ** random.random()))
        small = damaged(material, part, small_side, look)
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
