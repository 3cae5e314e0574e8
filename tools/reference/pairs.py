"""The denoising task's training pairs, made on the GPU many steps' worth at a time.

A hint goes to every nth picture, with n a prime, so that it meets every kind of noise.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import torch
from torch import Tensor

from . import scenes
from .artefacts import KINDS, white_specks
from .edits import delivered, enlarged, framed
from .imaging import Pair, change_some, change_some_pairs, either, log_uniform, rms, smooth, store, uniform
from .jpeg import jpeg
from .material import Material
from .noise import any_spectrum, camera_noise, real_grain
from .photons import counted
from .sensor import developed

HINT_SLACK = 1.18  # a hint within this factor of the truth counts as right
RIGHT_HINT, FREE_HINT = slice(3, None, 17), slice(4, None, 19)
CAMERA_SHARE, RARE_SHARE, NOISELESS_SHARE = 0.5, 0.04, 0.02


@dataclass
class Pairs:
    noisy: Tensor
    hint: Tensor  # what the network is told, or 0; for denoising, the noise's deviation
    ideal: Tensor  # what the network should give


def gaussian(scene: Tensor, _: Material) -> Pair:
    noisy = scene + torch.randn_like(scene) * (uniform(scene, 0, 40 / 255) + uniform(scene, 0, 16 / 255))
    noisy = either(0.12, scene + torch.randn_like(scene) * uniform(scene, 1 / 255, 60 / 255), noisy)
    grey = torch.randn_like(scene[:, :1]) * log_uniform(scene, 2 / 255, 25 / 255)
    noisy = either(0.03, scene + grey, noisy)
    return either(0.4, store(noisy), noisy), scene


def exported(scene: Tensor, _: Material) -> Pair:
    noisy, ideal = developed(scene)
    change_some_pairs(0.04, enlarged, (noisy, ideal))
    change_some(0.15, lambda x: jpeg(x.clamp(0, 1), log_uniform(x, 0.04, 0.4)), noisy)
    return store(noisy), ideal.clamp(0, 1)


def from_camera(scene: Tensor, _: Material) -> Pair:
    return delivered(scene + camera_noise(scene), scene, edited_share=0.4)


def from_anywhere(scene: Tensor, _: Material) -> Pair:
    return delivered(scene + any_spectrum(scene), scene, edited_share=1)


def grainy(scene: Tensor, material: Material) -> Pair:
    grain = real_grain(scene, material.grain) if len(material.grain) else any_spectrum(scene)
    return delivered(scene + grain, scene, edited_share=0.6)


def as_shot(photo: Tensor, _: Material) -> Pair:
    """A photo's own grain, which no generator made, as it is or stronger."""
    ideal = scenes.without_grain(photo)
    return delivered(ideal + (photo - ideal) * uniform(photo, 0.5, 3).clamp(min=1), ideal, edited_share=0.3)


def photon_counts(scene: Tensor, _: Material) -> Pair:
    noisy, ideal = counted(scene)
    return either(0.7, store(noisy), noisy), ideal


def rare(scene: Tensor, _: Material) -> Pair:
    noise = camera_noise(scene)
    parts = zip(KINDS, scene.tensor_split(len(KINDS)), noise.tensor_split(len(KINDS)), strict=True)
    noisy = torch.cat([kind(part, its_noise) for kind, part, its_noise in parts if len(part)])
    return delivered(noisy, scene, edited_share=0.2)


def noiseless(scene: Tensor, material: Material) -> Pair:
    for share, change in (
        (0.4, material.drawn),
        (0.2, scenes.patterned),
        (0.15, scenes.thumbnail),
        (0.25, scenes.flat),
    ):
        change_some(share, change, scene)
    return store(scene), store(scene)


@dataclass
class Kind:
    make: Callable[[Tensor, Material], Pair]
    share: float
    soft_share: float | None  # of its scenes; the rest are as sharp as the photos. None for bare photos


def mixture(camera_share: float, rare_share: float) -> list[Kind]:
    common, plain = max(camera_share - rare_share, 0), 1 - camera_share
    return [
        Kind(gaussian, plain - min(plain, NOISELESS_SHARE), 0.08),
        Kind(noiseless, min(plain, NOISELESS_SHARE), 0.2),
        Kind(exported, 0.23 * common, 0.85),
        Kind(from_camera, 0.26 * common, 0.8),
        Kind(from_anywhere, 0.2 * common, 0.6),
        Kind(grainy, 0.14 * common, 0.5),
        Kind(as_shot, 0.02 * common, None),
        Kind(photon_counts, 0.15 * common, 0.7),
        Kind(rare, min(rare_share, camera_share), 0.7),
    ]


def green_alone(noisy: Tensor, ideal: Tensor) -> Pair:
    return noisy[:, 1:2].expand_as(noisy), ideal[:, 1:2].expand_as(ideal)


def obey(clean: Tensor, noisy: Tensor, hint: Tensor) -> Tensor:
    """What a user means by a hint: one too low leaves noise in, and one too high takes faint detail too."""
    sigma = rms(noisy - clean)
    excess = (hint**2 - (sigma * HINT_SLACK) ** 2).clamp(min=0)
    radius = torch.full_like(hint, 1.5)
    left = (1 - hint * HINT_SLACK / sigma).clamp(min=0)
    return smooth(clean, excess / 4, radius, radius) + left * (noisy - clean)


def make_pairs(material: Material, count: int, side: int, camera_share: float, rare_share: float) -> Pairs:
    kinds = mixture(camera_share, rare_share)
    starts = [round(count * share) for share in accumulate((kind.share for kind in kinds), initial=0.0)]
    made = [
        kind.make(material.scenes(end - start, side, kind.soft_share), material)
        for kind, (start, end) in zip(kinds, pairwise(starts), strict=True)
        if end > start
    ]
    noisy, ideal = (torch.cat(parts) for parts in zip(*made, strict=True))
    change_some_pairs(0.06, green_alone, (noisy, ideal))
    change_some(0.03, white_specks, noisy)
    change_some_pairs(0.03, framed, (noisy, ideal))

    hint = torch.zeros_like(ideal[:, :1, :1, :1])
    truth = rms(noisy[RIGHT_HINT] - ideal[RIGHT_HINT])
    hint[RIGHT_HINT] = truth * log_uniform(truth, 1 / HINT_SLACK, HINT_SLACK)
    hint[FREE_HINT] = log_uniform(hint[FREE_HINT], 3 / 255, 75 / 255)
    ideal[FREE_HINT] = obey(ideal[FREE_HINT], noisy[FREE_HINT], hint[FREE_HINT])
    return Pairs(noisy, hint.flatten(), ideal)


def deal(tensors: Sequence[Tensor], batches: int) -> list[list[Tensor]]:
    """Pairs are sorted by their noise, so a stride gives every batch the same mixture."""
    return [[tensor[first::batches] for tensor in tensors] for first in range(batches)]
