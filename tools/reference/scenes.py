"""Clean pictures: crops of the photos, and what the photos lack."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .imaging import blur, either, log_uniform, smooth, to_rgb, to_ycc, uniform, zoom

WARPED_SHARE = 0.75


def crops(photos: Tensor, count: int, side: int) -> Tensor:
    """Random views of photos: [photo, y, x, RGB] bytes. The variety keeps a network from memorising them."""
    whole = photos[torch.randint(len(photos), (count,), device=photos.device)].permute(0, 3, 1, 2) / 255
    x = F.grid_sample(whole, views(whole, side), "bicubic", "reflection", align_corners=True).clamp(0, 1)
    x = either(0.5, x.mT, x).contiguous()
    x[::11], x[1::11] = x[::11].roll(1, 1), x[1::11].flip(1)
    x[::5] = 1 - x[::5]
    toned, tinted = x[::3], x[1::7]
    toned.pow_(uniform(toned, 0.7, 1.5)).mul_(uniform(toned, 0.6, 1))
    tinted.mul_(uniform(tinted, 0.75, 1, 3))
    return x


def views(whole: Tensor, side: int) -> Tensor:
    """For each photo, where to sample a square: mirrored at random, and mostly turned and scaled too."""
    size, warped = whole.shape[-1], uniform(whole, 0, 1) < WARPED_SHARE
    steps = torch.arange(side, device=whole.device) - side // 2
    line = steps * either(0.5, torch.ones_like(warped, dtype=whole.dtype), -1.0)
    column = steps[:, None] * either(0.5, torch.ones_like(warped, dtype=whole.dtype), -1.0)
    # Most views shrink the photo, which gives new detail and takes out what its compression left.
    scale = log_uniform(whole, 0.95, 1.55)
    line = line * torch.where(warped, scale * log_uniform(whole, 0.87, 1.15), 1)
    column = column * torch.where(warped, scale * log_uniform(whole, 0.87, 1.15), 1)
    angle = warped * either(0.6, uniform(whole, -0.1, 0.1), uniform(whole, -torch.pi, torch.pi))
    centre = uniform(whole, 0.4 * side, size - 0.4 * side, 2).round()
    offset = torch.cat(
        [angle.cos() * line - angle.sin() * column, angle.sin() * line + angle.cos() * column], 1
    )
    return ((centre + offset) * (2 / (size - 1)) - 1).permute(0, 2, 3, 1)


def high_iso(x: Tensor) -> Tensor:
    """As soft and dim as a high-ISO shot: 24 megapixels are much softer, pixel by pixel, than the photos."""
    # The photo's own grain goes first: enlarged, it looks like noise.
    x = smooth(x, uniform(x, 1 / 255, 4 / 255) ** 2, uniform(x, 1, 2), uniform(x, 1.5, 3))
    x = either(0.75, zoom(x, log_uniform(x, 1, 4)), x)
    luma, chroma = to_ycc(x).split([1, 2], 1)  # cameras smooth colours, and make them stronger
    x = either(0.5, to_rgb(torch.cat([luma, blur(chroma, uniform(x, 0.5, 2)) * uniform(x, 1, 1.8)], 1)), x)
    return (x * either(0.5, uniform(x, 0.4, 1), 1.0)).clamp(0, 1)


def night_sky(x: Tensor) -> Tensor:
    """Stars of a pixel or more, most of them faint, over what is left of the photo."""
    grey, radius = x[:, :1], log_uniform(x, 0.45, 1.5)
    points = (torch.rand_like(grey) < log_uniform(x, 5e-4, 1e-2)) * (-3 * torch.rand_like(grey)).exp()
    stars = blur(points * (0.7 + 0.3 * torch.rand_like(x)), radius) * (2 * torch.pi * radius**2)
    return (x * log_uniform(x, 0.02, 0.3) + uniform(x, 0, 0.1) + stars).clamp(0, 1)


def clipped(x: Tensor) -> Tensor:
    """With wide areas of pure black and pure white."""
    return ((x - uniform(x, 0, 0.4)) * uniform(x, 1.3, 3)).clamp(0, 1)


def flat(x: Tensor) -> Tensor:
    return either(0.7, uniform(x, 0, 1).round(), uniform(x, 0, 1, 3)).expand_as(x)
