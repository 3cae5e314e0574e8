"""What befalls a small picture: it is resized, sharpened and compressed more than once, by unknown tools."""

import random
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from .imaging import blur, change_some, either, log_uniform, ramp, sharpen, store, uniform
from .jpeg import jpeg
from .noise import any_spectrum, camera_noise

MARGIN = 16
EARLIER_SIZES = (0.55, 0.7, 0.85, 1, 1, 1.3, 1.7, 2.2)  # of a picture's earlier life, against its last


def catmull_rom(t: Tensor) -> Tensor:
    t = t.abs()
    return torch.where(t < 1, (1.5 * t - 2.5) * t * t + 1, (((-0.5 * t + 2.5) * t - 4) * t + 2) * (t < 2))


def resample(x: Tensor, weights: Tensor) -> Tensor:
    weights = weights / weights.sum(-1, keepdim=True)
    return weights @ x @ weights.mT


def distances(x: Tensor, side: int) -> Tensor:
    """From each new pixel's centre to the old ones, in pixels of the smaller picture."""
    step = x.shape[-1] / side
    return (ramp(x) + 0.5 - (torch.arange(side, device=x.device)[:, None] + 0.5) * step) / max(step, 1)


def bicubic(x: Tensor, side: int) -> Tensor:
    """Catmull-Rom, with pixel centres at halves. Enlarging with it gives the network's estimate."""
    return resample(x, catmull_rom(distances(x, side)))


def box(t: Tensor) -> Tensor:
    """How much of each larger picture's pixel lies in each of the smaller's. t: their distances."""
    return ((0.5 - t.abs()) * max(t.shape[-2:]) / min(t.shape[-2:]) + 0.5).clamp(0, 1)


def resized(x: Tensor, side: int) -> Tensor:
    """By a box, a tent, Catmull-Rom, Lanczos, or a filter so narrow that it aliases."""
    t, pixel = distances(x, side).expand(len(x), 1, -1, -1), min(side / x.shape[-1], 1)
    lanczos = torch.sinc(t) * torch.sinc(t / 3) * (t.abs() < 3)
    narrow = torch.exp(-0.5 * (t / (pixel * uniform(x, 0.4, 0.8))) ** 2)
    others = either(
        0.25, (1 - t.abs()).clamp(min=0), either(0.5, catmull_rom(t), either(0.6, lanczos, narrow))
    )
    return resample(x, either(0.25, box(t), others))


def defocused_or_shaken(x: Tensor, scale: float) -> Tensor:
    """Through a disc or a stroke of up to three small pixels, or five large ones."""
    padded = F.pad(x, (MARGIN,) * 4, "reflect")  # or one edge would be blurred into the opposite one
    side = padded.shape[-1]
    i = (ramp(padded) + side // 2) % side - side // 2
    angle, reach = uniform(x, 0, torch.pi), uniform(x, 0.4, 1) * max(1.5 * scale, 2.5)
    along, across = i * angle.cos() + i[:, None] * angle.sin(), i[:, None] * angle.cos() - i * angle.sin()
    disc = (0.8 * reach + 0.5 - along.hypot(across)).clamp(0, 1)
    stroke = (reach + 0.5 - along.abs()).clamp(0, 1) * (1 - across.abs()).clamp(min=0)
    spread = either(0.5, disc, stroke)
    spectrum = torch.fft.rfft2(padded) * torch.fft.rfft2(spread / spread.sum((2, 3), keepdim=True))
    return torch.fft.irfft2(spectrum)[..., MARGIN:-MARGIN, MARGIN:-MARGIN]


def printed(x: Tensor, scale: float) -> Tensor:
    """A halftone screen, as a scanner sees it."""
    i, period = ramp(x), uniform(x, 2, 4.5) * scale
    angle = either(0.5, uniform(x, 0, torch.pi / 2, 3), uniform(x, 0, torch.pi / 2))
    u, v = i * angle.cos() + i[:, None] * angle.sin(), i[:, None] * angle.cos() - i * angle.sin()
    screen = torch.cos(2 * torch.pi * u / period) + torch.cos(2 * torch.pi * v / period)
    return x + screen * (x * (1 - x) + 0.03) * uniform(x, 0.1, 0.6)


def subpixels(x: Tensor) -> Tensor:
    """Text as it is drawn for a screen's red, green and blue stripes."""
    padded = F.pad(x, (1, 1, 0, 0), "replicate")
    red, blue = x[:, 0].lerp(padded[:, 0, :, :-2], 1 / 3), x[:, 2].lerp(padded[:, 2, :, 2:], 1 / 3)
    return torch.stack([red, x[:, 1], blue], 1)


def compressed(x: Tensor, shift: int, finest: float = 0.15, coarsest: float = 3) -> Tensor:
    """shift: how far a later crop has moved the grid of blocks. The limits are of jpeg's coarseness."""
    side = x.shape[-1]
    padded = F.pad(x.clamp(0, 1), (shift, -(side + shift) % 16) * 2, "replicate")
    return jpeg(padded, log_uniform(x, finest, coarsest), 0.8)[
        ..., shift : shift + side, shift : shift + side
    ]


def white_noise(x: Tensor, least: float = 1, most: float = 18) -> Tensor:
    noise = torch.randn_like(x)
    return either(0.6, noise, noise[:, :1]) * log_uniform(x, least / 255, most / 255)


def handled(x: Tensor, noisy_share: float, shift: int) -> Tensor:
    """One pass through an editor or a web site, in place."""
    change_some(0.22, lambda y: sharpen(y, log_uniform(y, 0.25, 2.2), uniform(y, 0.6, 1.6)).clamp(0, 1), x)
    change_some(0.3 * noisy_share, lambda y: y + camera_noise(y.clamp(0, 1)) * uniform(y, 0.1, 0.8), x)
    change_some(0.25 * noisy_share, lambda y: y + any_spectrum(y.clamp(0, 1)) * uniform(y, 0.2, 0.8), x)
    change_some(0.45 * noisy_share, lambda y: y + white_noise(y), x)
    change_some(0.8, partial(compressed, shift=shift), x)
    return x.clamp(0, 1)


def harmed(ideal: Tensor, side: int) -> Tensor:
    """The picture at that size, as users have it."""
    seen, scale = ideal.clone(), ideal.shape[-1] / side
    change_some(0.05, partial(printed, scale=scale), seen)
    change_some(0.4, lambda x: blur(x, log_uniform(x, 0.2, 1.1) * max(scale, 1.5)), seen)
    change_some(0.1, partial(defocused_or_shaken, scale=scale), seen)
    once, *twice = seen.tensor_split([len(seen) * sixths // 6 for sixths in (3, 4, 5)])
    parts = [resized(once, side)]
    for part in twice:
        earlier = min(round(side * random.choice(EARLIER_SIZES) / 4) * 4, ideal.shape[-1])
        parts.append(resized(handled(resized(part, earlier), 0.55, random.randrange(8)), side))
    small = torch.cat(parts)
    small[::3] = handled(small[::3].clone(), 0.4, random.randrange(1, 8))
    for first in (1, 2):
        small[first::3] = handled(small[first::3].clone(), 0.4, 0)
    change_some(0.02, subpixels, small)
    return store(small)


def posted(ideal: Tensor, side: int) -> Tensor:
    """Shrunk and saved once, as most pictures on the web are."""
    return store(compressed(unharmed(ideal, side), 0, 0.3, 1.6))


def aged(ideal: Tensor, side: int) -> Tensor:
    """Soft, a little noisy, and saved twice."""
    small = resized(blur(ideal, uniform(ideal, 0.2, 0.75) * max(ideal.shape[-1] / side, 1.5)), side)
    small = small + white_noise(small, 2, 10)
    small = either(0.5, compressed(small, 0, 0.3, 1.5), compressed(small, random.randrange(1, 8), 0.3, 1.5))
    return store(
        either(0.7, compressed(small, 0, 0.4, 1.8), compressed(small, random.randrange(1, 8), 0.4, 1.8))
    )


def grainy(ideal: Tensor, side: int) -> Tensor:
    """Under heavy noise or a halftone."""
    scale = ideal.shape[-1] / side
    screened, small = resized(printed(ideal, scale), side), resized(ideal, side)
    small = either(0.35, screened + white_noise(small, 1, 8), small + white_noise(small, 10, 40))
    return store(either(0.4, compressed(small, 0, 0.1, 0.8), small))


def worn(ideal: Tensor, side: int) -> Tensor:
    """A thumbnail that rings: sharpened hard, and saved coarsely, often after an earlier life of the same."""

    def ringing(x: Tensor, shift: int) -> Tensor:
        x = sharpen(x, either(0.6, uniform(x, 0.3, 2), 0.0), uniform(x, 0.6, 1.4))
        return compressed(x, shift, 0.6, 3.3).clamp(0, 1)

    earlier = min(round(side * random.uniform(0.8, 1.6)), ideal.shape[-1])
    small = resized(ideal, side)
    small = either(0.45, resized(ringing(resized(ideal, earlier), 0), side), small)
    return store(either(0.6, ringing(small, 0), ringing(small, random.randrange(1, 8))))


def unharmed(ideal: Tensor, side: int) -> Tensor:
    """Only shrunk, most often as the papers' tests do it. Some have more than 8 bits."""
    small = either(0.5, bicubic(ideal, side), resized(ideal, side)).clamp(0, 1)
    return either(0.85, store(small), small)
