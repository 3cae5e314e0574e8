"""Scenes that no camera took, for upscaling: cartoons, lettering, pixel art and smooth slopes."""

import torch
from torch import Tensor

from .imaging import blur, either, log_uniform, ramp, rms, to_grey, uniform
from .scenes import field

PALETTE = 8


def cartoon(x: Tensor) -> Tensor:
    """Flat colours, and lines of ink along the photo's smoothed contours."""
    result = blur(x, uniform(x, 15, 40))
    ink = either(0.6, uniform(x, 0, 0.15), uniform(x, 0, 0.4, 3))
    for layer in range(4):
        f = blur((x if layer < 2 else x.roll(layer, 0))[:, layer % 3, None], log_uniform(x, 3, 12))
        f = f - f.mean((2, 3), keepdim=True) - f.std((2, 3), keepdim=True) * uniform(x, -0.8, 1.3)
        gy, gx = torch.gradient(f, dim=(2, 3))
        distance = f / (gx.hypot(gy) + 1e-6)
        if layer < 3:
            paint = either(0.5, uniform(x, 0.1, 1, 3), result * uniform(x, 0.6, 1.4))
            paint = either(
                0.2, uniform(x, 0, 1).round(), paint * (1 + field(x, 20, 40) * uniform(x, 0, 0.06))
            )
            result = torch.lerp(result, paint, (distance / 1.2 + 0.5).clamp(0, 1))
        width = (log_uniform(x, 0.6, 3.5) * (1 + field(x, 12, 25) * uniform(x, 0, 0.6))).clamp(min=0)
        line = ((width - distance.abs()) / 1.2 + 0.5).clamp(0, 1) * width.clamp(max=1)
        result = torch.lerp(result, either(0.88, ink, 1 - ink).expand_as(x), either(0.75, line, 0.0))
    return result.clamp(0, 1)


def inked(x: Tensor) -> Tensor:
    """A drawing in harder colours, and often light on black."""
    x = either(0.3, 1 - x, x)
    return either(0.5, ((x - uniform(x, 0.35, 0.6)) * uniform(x, 1.1, 1.8) + 0.5).clamp(0, 1), x)


def lettered(x: Tensor, page: Tensor) -> Tensor:
    """The page's letters on the photo, as on a sign or under a film."""
    grey = to_grey(page)
    cover = (grey - grey[:, :1].flatten(1).median(1).values.view(-1, 1, 1, 1)).abs()
    cover = cover / cover.amax((1, 2, 3), keepdim=True).clamp(min=0.05)
    ground = x.lerp(x.mean((2, 3), keepdim=True), uniform(x, 0, 0.9))
    is_dark = ground.mean((1, 2, 3), keepdim=True) < 0.5
    ink = (uniform(x, 0, 0.3) + uniform(x, 0, 0.1, 3)).expand_as(x)
    return ground.lerp(torch.where(is_dark, 1 - ink, ink), cover)


def pixel_art(like: Tensor) -> Tensor:
    """Square cells, of one pixel or many, in a few colours."""
    noise = blur(torch.randn_like(like[:, :1]), log_uniform(like, 0.2, 2.5))
    index = (torch.special.ndtr(noise / rms(noise)) * uniform(like, 2, PALETTE - 0.01)).long()
    cell = (ramp(like) / log_uniform(like, 1, 14).floor()).long().expand_as(index)
    index = index.gather(3, cell).gather(2, cell.mT).expand_as(like)
    palette = torch.rand(len(like), 3, PALETTE, device=like.device)[..., None]
    palette = either(0.3, (1.4 * palette[:, :1] - 0.2).clamp(0, 1), palette)[..., 0]
    return palette.gather(2, index.flatten(2)).view(like.shape)


def slopes(like: Tensor) -> Tensor:
    """As smooth as a height map or a rendered sky."""
    i, result = ramp(like), uniform(like, 0.05, 0.95, 3)
    room = torch.minimum(result, 1 - result)
    for _ in range(2):
        angle, pace = uniform(like, 0, 2 * torch.pi), log_uniform(like, 1 / 300, 1 / 25)
        phase = (i * angle.cos() + i[:, None] * angle.sin()) * pace + uniform(like, 0, 2 * torch.pi)
        result = result + phase.sin() * room * uniform(like, 0, 0.5, 3)
    return either(0.5, result[:, :1], result)
