"""What a camera, an editor and a web site do to a noisy picture, and what the ideal result then is."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .imaging import (
    Pair,
    blur,
    change_some,
    change_some_pairs,
    clipping_lift,
    either,
    log_uniform,
    ramp,
    rms,
    sharpen,
    smooth,
    store,
    to_grey,
    to_rgb,
    to_ycc,
    uniform,
    zoom,
)
from .jpeg import jpeg

SPECKLE = (2 / 255, 4 / 255)  # colour noise of single pixels above this has met no noise reduction


def half_denoised(noisy: Tensor, clean: Tensor) -> Pair:
    variance = (rms(noisy - clean) * uniform(clean, 0.3, 1.3)) ** 2
    radius, reach = uniform(clean, 1, 2), uniform(clean, 0.6, 2)
    lost_detail = clean - smooth(clean, variance, radius, reach)
    return smooth(noisy, variance, radius, reach) + lost_detail, clean


def colourless_noise(noisy: Tensor, clean: Tensor) -> Pair:
    return clean + to_grey(noisy - clean), clean


def proportional_noise(noisy: Tensor, clean: Tensor) -> Pair:
    """Of each pixel's own colour, as in a render, or where an editor works on brightness alone."""
    return clean + to_grey(noisy - clean) * clean / (rms(clean) + 0.02), clean


def compressed(noisy: Tensor, clean: Tensor) -> Pair:
    return jpeg(noisy.clamp(0, 1), log_uniform(clean, 0.08, 1.2)), clean


def enlarged(noisy: Tensor, clean: Tensor) -> Pair:
    factor = log_uniform(clean, 1, 2.2)
    return zoom(noisy, factor), zoom(clean, factor)


def sharpened(noisy: Tensor, clean: Tensor) -> Pair:
    amount, radius = uniform(clean, 0.3, 1.5), log_uniform(clean, 0.6, 2.5)
    return sharpen(noisy, amount, radius), sharpen(clean, amount, radius)


def graded(noisy: Tensor, clean: Tensor) -> Pair:
    gains = torch.cat([log_uniform(clean, 0.8, 2), log_uniform(clean, 0.4, 2.5).expand(-1, 2, -1, -1)], 1)
    return to_rgb(to_ycc(noisy) * gains), to_rgb(to_ycc(clean) * gains)


def toned(noisy: Tensor, clean: Tensor) -> Pair:
    """A steep curve. Its flat ends have no noise, which must not make the rest pass for texture."""
    middle = (clean.mean((1, 2, 3), keepdim=True) * uniform(clean, 0.7, 1.4)) * uniform(clean, 0.85, 1.15, 3)
    slope, softness = log_uniform(clean, 1.1, 2.6), log_uniform(clean, 0.01, 0.08)
    line = (clean - middle) * slope + middle * uniform(clean, 0.5, 1.3)
    above_black, above_white = line / softness, (line - 1) / softness
    curve = softness * (F.softplus(above_black) - F.softplus(above_white))
    return curve + slope * (above_black.sigmoid() - above_white.sigmoid()) * (noisy - clean), curve


def monochrome(noisy: Tensor, clean: Tensor) -> Pair:
    return to_grey(noisy), to_grey(clean)


def framed(noisy: Tensor, clean: Tensor) -> Pair:
    """A border, as on a scan or a video frame. It has no noise, which says nothing about the rest."""
    i, side = ramp(clean), clean.shape[-1]
    left, right, top, bottom = (either(0.55, side * uniform(clean, 0.03, 0.2), 0.0) for _ in range(4))
    is_inside = (i >= left) & (i < side - right) & (i[:, None] >= top) & (i[:, None] < side - bottom)
    colour = either(0.8, uniform(clean, 0, 0.65).round(), store(uniform(clean, 0, 1)))
    return torch.where(is_inside, noisy, colour), torch.where(is_inside, clean, colour)


EDITS = [
    (0.3, half_denoised),
    (0.15, colourless_noise),
    (0.12, proportional_noise),
    (0.25, compressed),
    (0.2, enlarged),
    (0.35, sharpened),
    (0.3, graded),
    (0.35, toned),
    (0.25, monochrome),
]


def edited(noisy: Tensor, clean: Tensor) -> Pair:
    for share, edit in EDITS:
        change_some_pairs(share, edit, (noisy, clean))
    return noisy, clean


def local_deviation(noise: Tensor) -> Tensor:
    limit = 3 * rms(noise)  # hot pixels are not clipped noise
    return blur(noise.clamp(-limit, limit).square(), noise.new_full((), 4)).sqrt() + 1e-6


def after_gamma(scene: Tensor, noise: Tensor, deviation: Tensor) -> Pair:
    """The ideal is the mean of many such files, so that clipped shadows keep the tone that people saw."""
    return scene + noise, scene + clipping_lift(scene, deviation) - clipping_lift(1 - scene, deviation)


def before_gamma(scene: Tensor, noise: Tensor, deviation: Tensor) -> Pair:
    """Noise in the light, which gamma skews towards black. The ideal is the mean light, as for an export."""
    gamma, toe = uniform(scene, 1.6, 2.4), 0.05
    level = scene.clamp(min=0) + toe
    light = level**gamma
    slope = gamma * light / level
    noisy, mean = light + slope * noise, light + clipping_lift(light - toe**gamma, slope * deviation)
    return noisy.clamp(min=0) ** (1 / gamma) - toe, mean ** (1 / gamma) - toe


def speckle(noise: Tensor) -> Tensor:
    """How strong the colour noise of single pixels is."""
    chroma = to_ycc(noise)[:, 1:]
    return rms(chroma - blur(chroma, noise.new_full((), 1)))


def delivered(noisy: Tensor, scene: Tensor, edited_share: float) -> Pair:
    """From a scene with noise added to the file that a user has, and its ideal result.

    Speckled noise looks like an export's, so it gets the same skew and the same kind of ideal. Where one look
    has two answers, a network learns to tell the generators apart, and guesses on real pictures.
    """
    change_some_pairs(edited_share, edited, (noisy, scene))
    noise = noisy - scene
    is_speckled, deviation = speckle(noise) > uniform(scene, *SPECKLE), local_deviation(noise)
    choices = zip(before_gamma(scene, noise, deviation), after_gamma(scene, noise, deviation), strict=True)
    noisy, ideal = (torch.where(is_speckled, *choice).clamp(0, 1) for choice in choices)
    change_some(0.5, lambda x: jpeg(x, log_uniform(x, 0.04, 1.3)), noisy)
    return store(noisy), ideal
