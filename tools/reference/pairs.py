"""Training pairs, made on the GPU many steps' worth at a time.

A rare treatment goes to every nth picture, with n a prime, so that it costs only its share and meets every
other treatment.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from . import scenes
from .artefacts import KINDS
from .imaging import either, log_uniform, rms, smooth, store, uniform
from .jpeg import jpeg
from .noise import camera_noise, mean_of_shots

HINT_SLACK = 1.18  # a hint within this factor of the truth counts as right
GREY, RIGHT_HINT, FREE_HINT = slice(2, None, 17), slice(3, None, 11), slice(4, None, 13)
STARS, CLIPPED, NOISELESS = slice(5, None, 47), slice(6, None, 43), slice(7, None, 41)
FLAT = slice(7, None, 5 * 41)  # some of the noiseless ones


@dataclass
class Pairs:
    noisy: Tensor
    hint: Tensor  # the noise's deviation as the network is told it, or 0
    ideal: Tensor  # what the network should give
    ordinary: Tensor  # true where a model that knows only Gaussian and camera noise can teach


def obey(clean: Tensor, noisy: Tensor, hint: Tensor) -> Tensor:
    """What a user means by a hint: one too low leaves noise in, and one too high takes faint detail too."""
    sigma = rms(noisy - clean)
    excess = (hint**2 - (sigma * HINT_SLACK) ** 2).clamp(min=0)
    radius = torch.full_like(hint, 1.5)
    left = (1 - hint * HINT_SLACK / sigma).clamp(min=0)
    return smooth(clean, excess / 4, radius, radius) + left * (noisy - clean)


def make_pairs(photos: Tensor, count: int, side: int, camera_share: float, rare_share: float) -> Pairs:
    """Gaussian noise comes first, then the cameras, the last of which have the rare kinds."""
    first_camera = count - round(count * camera_share)
    each_kind = min(round(count * rare_share / len(KINDS)), (count - first_camera) // len(KINDS))
    first_rare = count - each_kind * len(KINDS)

    clean = scenes.crops(photos, count, side)
    plain, scene = clean[:first_camera], clean[first_camera:]
    if len(scene):
        scene.copy_(scenes.high_iso(scene))
    for part, change in ((STARS, scenes.night_sky), (CLIPPED, scenes.clipped), (FLAT, scenes.flat)):
        clean[part] = change(clean[part])
    clean[GREY] = clean[GREY, 1:2].clone()
    noiseless = store(clean[NOISELESS])

    noisy = plain + torch.randn_like(plain) * uniform(plain, 0, 56 / 255)
    noisy = either(0.4, store(noisy), noisy)
    if len(scene):
        noise = camera_noise(scene)
        shot = scene + noise
        for index, kind in enumerate(KINDS if each_kind else []):
            start = first_rare - first_camera + index * each_kind
            part = slice(start, start + each_kind)
            shot[part] = kind(scene[part], noise[part])
        scene.copy_(mean_of_shots(scene, shot - scene))
        shot.clamp_(0, 1)
        shot[::2] = jpeg(shot[::2], log_uniform(shot[::2], 0.04, 1))
        noisy = torch.cat([noisy, store(shot)])
    noisy[GREY], clean[GREY] = noisy[GREY, 1:2].clone(), clean[GREY, 1:2].clone()
    noisy[NOISELESS] = clean[NOISELESS] = noiseless

    hint = torch.zeros_like(clean[:, :1, :1, :1])
    truth = rms(noisy[RIGHT_HINT] - clean[RIGHT_HINT])
    hint[RIGHT_HINT] = truth * log_uniform(truth, 1 / HINT_SLACK, HINT_SLACK)
    hint[FREE_HINT] = log_uniform(hint[FREE_HINT], 3 / 255, 75 / 255)
    clean[FREE_HINT] = obey(clean[FREE_HINT], noisy[FREE_HINT], hint[FREE_HINT])

    ordinary = torch.ones_like(hint, dtype=torch.bool)
    for part in (STARS, CLIPPED, NOISELESS, FREE_HINT, slice(first_rare, None)):
        ordinary[part].fill_(False)
    return Pairs(noisy, hint.flatten(), clean, ordinary)


def deal(tensors: Sequence[Tensor], batches: int) -> list[list[Tensor]]:
    """Pairs are sorted by their noise, so a stride gives every batch the same mixture."""
    return [[tensor[first::batches] for tensor in tensors] for first in range(batches)]
