"""The rarer kinds of noise. Each takes a scene and a camera's noise for it, and gives the noisy picture."""

from collections.abc import Callable

import torch
from torch import Tensor

from .imaging import (
    blur,
    either,
    gaussian,
    log_uniform,
    ramp,
    rms,
    sharpen,
    smooth,
    to_rgb,
    to_ycc,
    uniform,
    zoom,
)
from .jpeg import jpeg
from .sensor import filter_array, interpolate


def tinted(white: Tensor) -> Tensor:
    """From three independent channels: grey noise, with anything from no colour to much."""
    return torch.lerp(white[:, :1].expand_as(white), white.roll(1, 1), uniform(white, 0, 1) ** 2)


def across_or_down(x: Tensor) -> Tensor:
    return either(0.65, x, x.mT)


def banding(x: Tensor, noise: Tensor) -> Tensor:
    """Faint offsets of whole rows or columns. Strong ones look like the scene's own lines."""
    lines = gaussian(x, log_uniform(x, 0.25, 2)) @ tinted(torch.randn_like(x[..., :1]))
    level = (rms(noise) * uniform(x, 0.15, 0.4)).clamp(max=3 / 255)
    return x + noise + across_or_down((lines * level / rms(lines)).expand_as(x))


def streaks(x: Tensor, noise: Tensor) -> Tensor:
    """Noise smeared along the lines, as in analogue video."""
    white = tinted(torch.randn_like(x))
    smear = gaussian(x, log_uniform(x, 0.25, 0.8)) @ white @ gaussian(x, log_uniform(x, 0.8, 4)).mT
    return (
        x
        + noise * uniform(x, 0, 0.7)
        + across_or_down(smear * log_uniform(x, 2 / 255, 12 / 255) / rms(smear))
    )


def hot_pixels(x: Tensor, noise: Tensor) -> Tensor:
    """Each is of one colour, which sets it apart from a star."""
    grey, sites = x[:, :1], filter_array(x)
    hot = (torch.rand_like(grey) < log_uniform(x, 2e-4, 4e-3)) * (0.15 + 0.85 * torch.rand_like(grey))
    return x + noise * uniform(x, 0.2, 1) + either(0.5, interpolate(hot, sites), hot * sites)


def white_specks(noisy: Tensor) -> Tensor:
    """Lone saturated pixels, on top of any noise: scattered, or in a grid as a sensor's focus points are.

    No lens draws a star so small.
    """
    scattered = torch.rand_like(noisy[:, :1]) < log_uniform(noisy, 1e-4, 6e-3)
    across, down = (
        (ramp(noisy) + uniform(noisy, 0, 32).long()) % uniform(noisy, 10, 33).long() for _ in "xy"
    )
    return noisy.masked_fill(either(0.7, scattered, across + down.mT == 0), 1)


def film_grain(x: Tensor, noise: Tensor) -> Tensor:
    grain = blur(tinted(torch.randn_like(x)), log_uniform(x, 0.4, 1.3))
    luma = x.mean(1, keepdim=True)
    mid_tones = (4 * luma * (1 - luma) + 0.1).sqrt()
    return x + noise * uniform(x, 0, 0.3) + grain * mid_tones * log_uniform(x, 3 / 255, 20 / 255) / rms(grain)


def strong_jpeg(x: Tensor, noise: Tensor) -> Tensor:
    return jpeg((x + noise * uniform(x, 0, 1)).clamp(0, 1), log_uniform(x, 0.8, 3.3))


def upscaled(x: Tensor, noise: Tensor) -> Tensor:
    coarse = zoom(either(0.6, noise, tinted(torch.randn_like(x))), uniform(x, 1.4, 3))
    return x + coarse * log_uniform(x, 2 / 255, 14 / 255) / rms(coarse)


def phone(x: Tensor, noise: Tensor) -> Tensor:
    """Half denoised and then sharpened, which leaves worms and specks, and noise along the edges."""
    shot = x + noise
    removed = shot - smooth(
        shot, (rms(noise) * uniform(x, 0.4, 1.5)) ** 2, uniform(x, 1, 2), uniform(x, 0.6, 1.5)
    )
    ycc = to_ycc(noise - removed)
    luma = sharpen(ycc[:, :1], uniform(x, 0.3, 1.5), uniform(x, 1, 2))
    return x + to_rgb(torch.cat([luma, blur(ycc[:, 1:], uniform(x, 1.5, 5))], 1))


KINDS: list[Callable[[Tensor, Tensor], Tensor]] = [
    banding,
    streaks,
    hot_pixels,
    film_grain,
    strong_jpeg,
    upscaled,
    phone,
]
