"""Clean pictures: crops of the photos, and what the photos lack."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .imaging import blur, change_some, either, log_uniform, ramp, rms, smooth, to_rgb, to_ycc, uniform, zoom

WARPED_SHARE = 0.75
GRAIN_LIMIT = 2.5 / 255


def crops(photos: Tensor, side: int, warped_share: float = WARPED_SHARE, recoloured: bool = True) -> Tensor:
    """A random view of each photo: [photo, y, x, RGB] bytes. The variety keeps a network from memorising."""
    whole = photos.permute(0, 3, 1, 2) / 255
    grid = views(whole, side, warped_share)
    x = F.grid_sample(whole, grid, "bicubic", "reflection", align_corners=True).clamp(0, 1)
    x = either(0.5, x.mT, x).contiguous()
    if recoloured:
        x[::11], x[1::11] = x[::11].roll(1, 1), x[1::11].flip(1)
        x[::5] = 1 - x[::5]
    toned, tinted = x[::3], x[1::7]
    toned.pow_(uniform(toned, 0.7, 1.5)).mul_(uniform(toned, 0.6, 1))
    tinted.mul_(uniform(tinted, 0.75, 1, 3))
    return x


def views(whole: Tensor, side: int, warped_share: float) -> Tensor:
    """For each photo, where to sample a square: mirrored at random, and if warped, turned and scaled too."""
    size, warped = whole.shape[-1], uniform(whole, 0, 1) < warped_share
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


def without_grain(x: Tensor) -> Tensor:
    """Takes out what even the flattest parts have. Grain in a target teaches a network to keep grain."""
    radius = x.new_full((), 1.5)
    energy = F.avg_pool2d((x - blur(x, radius)).square().mean(1), 8).flatten(1)
    floor = energy.kthvalue(energy.shape[1] // 5 + 1).values.view(-1, 1, 1, 1)
    # Beyond the limit it is texture that fills the crop, such as sand.
    grain = floor / (1 + (floor / GRAIN_LIMIT**2) ** 2)
    return smooth(x, 3 * grain, radius, 2 * radius).clamp(0, 1)


def softened(x: Tensor) -> Tensor:
    """Pixel by pixel, a camera's 24 megapixels are much softer than the photos."""
    # Faint detail goes first: enlarged, it looks like noise.
    x = smooth(x, uniform(x, 0.5 / 255, 3.5 / 255) ** 2, uniform(x, 1, 2), uniform(x, 1.5, 3))
    return zoom(x, either(0.85, log_uniform(x, 1, 3.6), log_uniform(x, 3, 9))).clamp(0, 1)


def high_iso(x: Tensor) -> Tensor:
    """As soft and dim as a high-ISO shot."""
    x = softened(x)
    luma, chroma = to_ycc(x).split([1, 2], 1)  # cameras smooth colours, and make them stronger
    x = either(0.7, to_rgb(torch.cat([luma, blur(chroma, uniform(x, 0.5, 2.2)) * uniform(x, 1, 1.8)], 1)), x)
    x = torch.lerp(x, x.mean((2, 3), keepdim=True), either(0.15, uniform(x, 0.3, 0.95), 0.0))
    return (x * either(0.55, uniform(x, 0.2, 1), 1.0)).clamp(0, 1)


def field(x: Tensor, finest: float, coarsest: float) -> Tensor:
    """One channel of smooth unit noise."""
    values = blur(torch.randn_like(x[:, :1]), log_uniform(x, finest, coarsest))
    return values / rms(values)


def region(x: Tensor) -> Tensor:
    """1 over a random part of the picture, often the whole."""
    return torch.sigmoid((field(x, 15, 30) + uniform(x, -0.5, 2.5)) * 20)


def woven(x: Tensor) -> Tensor:
    """Cloth, print screens and grilles: waves that drift."""
    i, period, angle = ramp(x), log_uniform(x, 3.5, 20), uniform(x, 0, torch.pi)
    waves = torch.zeros_like(x[:, :1])
    for turn, chance in ((angle, 1), (angle + uniform(x, 1, 2.1), 0.65)):
        along = i * turn.cos() + i[:, None] * turn.sin() + field(x, 10, 25) * uniform(x, 0, 2)
        wave = torch.sin(2 * torch.pi * along / (period * log_uniform(x, 0.8, 1.25)))
        waves = waves + either(chance, wave, 0.0)
    return (x * (1 + region(x) * waves * log_uniform(x, 0.02, 0.4) * uniform(x, 0.85, 1.15, 3))).clamp(0, 1)


def patterned(x: Tensor) -> Tensor:
    """Checks, stripes and dithers of two colours, exact to the pixel."""
    step, period = (log_uniform(x, *limits).long() for limits in ((1, 4), (2, 9)))
    columns, rows = ramp(x) // step, ramp(x)[:, None] // step
    cells = torch.rand(len(x), 64, device=x.device) < uniform(x, 0.2, 0.8).view(-1, 1)
    tiled = cells.gather(1, (rows % period * 8 + columns % period).flatten(1)).view_as(x[:, :1])
    checks = either(0.65, rows + columns, columns.expand_as(tiled)) % 2 == 1
    ink = either(0.5, uniform(x, 0, 1).round(), uniform(x, 0, 1, 3))
    paper = either(0.6, 1 - ink, uniform(x, 0, 1, 3))
    return torch.where(region(x) > 0.5, torch.where(either(0.5, checks, tiled), ink, paper), x)


def specimen(x: Tensor) -> Tensor:
    """Threads, spots and haze inside a cell, as a microscope's optics blur them."""
    grey = x[:, :1]
    threads = torch.exp(-((field(x, 3, 16) / log_uniform(x, 0.04, 0.25)) ** 2))
    threads = threads * torch.sigmoid(3 * field(x, 3, 20) + uniform(x, -2, 2))
    spots = (torch.rand_like(grey) < log_uniform(x, 5e-4, 5e-2)) * torch.rand_like(grey) ** 3 * 20
    haze = (field(x, 3, 25) * uniform(x, 0.1, 0.5)).exp() * (0.3 + grey)
    cell = torch.sigmoid(field(x, 12, 50) * log_uniform(x, 1.5, 20) + uniform(x, -2, 4))
    light = sum(part * uniform(x, 0.05, 1) ** 2 for part in (3 * threads, spots, haze)) * cell
    radius = log_uniform(x, 0.6, 3)
    light = torch.lerp(blur(light, radius), blur(light, radius * uniform(x, 2, 8)), uniform(x, 0, 0.7))
    return (light / (light.amax((1, 2, 3), keepdim=True) + 1e-9)).expand_as(x)


def night_sky(x: Tensor) -> Tensor:
    """Stars of a pixel or more, most of them faint, over what is left of the photo."""
    grey, radius = x[:, :1], log_uniform(x, 0.5, 1.5)
    points = (torch.rand_like(grey) < log_uniform(x, 5e-4, 1e-2)) * (-3 * torch.rand_like(grey)).exp()
    stars = blur(points * (0.7 + 0.3 * torch.rand_like(x)), radius) * (2 * torch.pi * radius**2)
    return (x * log_uniform(x, 0.02, 0.3) + uniform(x, 0, 0.1) + stars).clamp(0, 1)


def lamps(x: Tensor) -> Tensor:
    """A town at night: round lamps, white at their cores, over what is left of the photo."""
    points = torch.rand_like(x[:, :1]) < log_uniform(x, 5e-5, 8e-4)
    radius, colours = log_uniform(x, 0.7, 3), 0.3 + 0.7 * torch.rand_like(x)
    light = blur(points * colours, radius) * (2 * torch.pi * radius**2) * log_uniform(x, 1.5, 8)
    return (x * uniform(x, 0.08, 0.35) + light).clamp(0, 1)


def clipped(x: Tensor) -> Tensor:
    """With wide areas of pure black and pure white."""
    return ((x - uniform(x, 0, 0.4)) * uniform(x, 1.3, 3)).clamp(0, 1)


def flat(x: Tensor) -> Tensor:
    return either(0.7, uniform(x, 0, 1).round(), uniform(x, 0, 1, 3)).expand_as(x)


def thumbnail(x: Tensor) -> Tensor:
    """An icon of 3 to 16 pixels a side, mirrored over and over, as a window sees it."""
    blobs = blur(torch.randn_like(x), uniform(x, 0.5, 2))
    ycc = to_ycc(
        either(0.5, 0.5 + blobs * uniform(x, 0.1, 0.25) / rms(blobs), x[..., ramp(x) * 5 % x.shape[-1]])
    )
    x = to_rgb(torch.cat([ycc[:, :1], ycc[:, 1:] * uniform(x, 1, 2)], 1)).clamp(0, 1)
    for _ in "xy":
        last = log_uniform(x, 2, 16).long()
        x = x.gather(3, (last - (ramp(x) % (2 * last) - last).abs()).expand_as(x)).mT
    return x


def diversify(x: Tensor, soft_share: float) -> None:
    """In place. Every kind of noise meets every kind of scene, so that none gives its noise away."""
    x.copy_(without_grain(x))
    change_some(soft_share, high_iso, x)
    for share, change in ((0.06, woven), (0.02, night_sky), (0.02, clipped), (0.01, patterned)):
        change_some(share, change, x)
