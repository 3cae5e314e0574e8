"""Filters and random draws for batches of square pictures, [picture, RGB, y, x]. None waits for the GPU."""

import math
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

Pair = tuple[Tensor, Tensor]  # a noisy batch and its ideal result

YCC = [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]]


def uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """One draw for each picture."""
    return torch.empty(len(like), channels, 1, 1, device=like.device).uniform_(low, high)


def log_uniform(like: Tensor, low: float, high: float) -> Tensor:
    return uniform(like, math.log(low), math.log(high)).exp()


def either(chance: float, a: Tensor, b: Tensor | float) -> Tensor:
    return torch.where(uniform(a, 0, 1) < chance, a, b)


def choose(share: float, x: Tensor) -> Tensor:
    """The indices of that share of the pictures. The CPU rounds their number at random."""
    return torch.randperm(len(x), device=x.device)[: int(share * len(x) + torch.rand(()))]


def change_some(share: float, change: Callable[[Tensor], Tensor], x: Tensor) -> None:
    """In place, on pictures chosen at random. Unlike `either`, it costs only its share."""
    if len(chosen := choose(share, x)):
        x[chosen] = change(x[chosen])


def change_some_pairs(share: float, change: Callable[[Tensor, Tensor], Pair], pair: Pair) -> None:
    noisy, ideal = pair
    if len(chosen := choose(share, noisy)):
        noisy[chosen], ideal[chosen] = change(noisy[chosen], ideal[chosen])


def rms(x: Tensor) -> Tensor:
    return x.square().mean((1, 2, 3), keepdim=True).sqrt() + 1e-8


def store(x: Tensor) -> Tensor:
    """As an 8-bit file would hold it."""
    return (x.clamp(0, 1) * 255).round() / 255


@cache
def constant(rows: tuple[tuple[float, ...], ...], device: torch.device) -> Tensor:
    """Copied to the device once, since each copy waits for it."""
    return torch.tensor(rows, device=device)


def mix(matrix: Tensor, x: Tensor) -> Tensor:
    return (matrix @ x.flatten(2)).reshape(x.shape)


@cache
def colour_matrices(device: torch.device) -> tuple[Tensor, Tensor]:
    forward = torch.tensor(YCC)
    return forward.to(device), forward.inverse().to(device)


def to_ycc(x: Tensor) -> Tensor:
    return mix(colour_matrices(x.device)[0], x)


def to_rgb(x: Tensor) -> Tensor:
    return mix(colour_matrices(x.device)[1], x)


def to_grey(x: Tensor) -> Tensor:
    return to_ycc(x)[:, :1].expand_as(x)


def ramp(x: Tensor) -> Tensor:
    return torch.arange(x.shape[-1], device=x.device)


def gaussian(x: Tensor, sigma: Tensor) -> Tensor:
    """The matrix that blurs x's columns."""
    i = ramp(x)
    k = torch.exp(-0.5 * ((i[:, None] - i) / sigma) ** 2)
    return k / k.sum(-1, keepdim=True)


def blur(x: Tensor, sigma: Tensor) -> Tensor:
    k = gaussian(x, sigma)
    return k @ x @ k.mT


def sharpen(x: Tensor, amount: Tensor, radius: Tensor) -> Tensor:
    return x + amount * (x - blur(x, radius))


def zoom(x: Tensor, factor: Tensor) -> Tensor:
    """Enlarges the top left corner by factor >= 1, with a Lanczos filter."""
    i = ramp(x)
    t = i - (i[:, None] / factor + 2).clamp(max=len(i) - 1)
    k = torch.sinc(t) * torch.sinc(t / 3) * (t.abs() < 3)
    k = k / k.sum(-1, keepdim=True)
    return k @ x @ k.mT


def smooth(x: Tensor, variance: Tensor, radius: Tensor, reach: Tensor) -> Tensor:
    """A Wiener filter: detail finer than radius goes where, within reach, it is weaker than variance."""
    detail = x - blur(x, radius)
    return x - detail * variance / (blur(detail.square().mean(1, keepdim=True), reach) + variance + 1e-12)


def clipping_lift(room: Tensor, deviation: Tensor) -> Tensor:
    """What clipping adds to the mean of Gaussian noise that has this much room below it."""
    z = room / deviation
    return deviation * ((-z * z / 2).exp() / math.sqrt(2 * math.pi) - z * torch.special.ndtr(-z))
