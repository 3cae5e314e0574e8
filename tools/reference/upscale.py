"""The upscaling task: its estimate, its training pairs and its scores.

A small picture fills the top left corner of a full-sized tensor, so that one batch has many scales.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from . import scenes
from .imaging import change_some, choose, constant, either, log_uniform, ramp, store, to_grey, uniform
from .jpeg import jpeg
from .material import Material
from .network import Network
from .noise import camera_noise
from .pairs import Pairs
from .scores import psnr, run

SCALE_PER_HINT = 40
WHOLE_SCALES = ((1, 2, 3, 4), (0.06, 0.52, 0.06, 0.36))  # and their shares
MARGIN = 16
WHOLE_SHARE, WARPED_SHARE = 0.82, 0.4
UNTOUCHED_SHARE = 0.42  # shrunk with Catmull-Rom, and not harmed in any other way


def catmull_rom(t: Tensor) -> Tensor:
    t = t.abs()
    return torch.where(t < 1, (1.5 * t - 2.5) * t * t + 1, (((-0.5 * t + 2.5) * t - 4) * t + 2) * (t < 2))


def resample(x: Tensor, weights: Tensor) -> Tensor:
    weights = weights / weights.sum(-1, keepdim=True)
    return weights @ x @ weights.mT


def shrink_offsets(x: Tensor, scale: Tensor) -> Tensor:
    """From each small pixel's centre to the large pixels, in small pixels. The last one fills the rest."""
    i = ramp(x)
    return (i + 0.5) / scale - (torch.minimum(i[:, None], (len(i) / scale).ceil() - 1) + 0.5)


def shrink(x: Tensor, scale: Tensor) -> Tensor:
    return resample(x, catmull_rom(shrink_offsets(x, scale)))


def enlarge(small: Tensor, scale: Tensor) -> Tensor:
    """The estimate: Catmull-Rom, with pixel centres at halves."""
    i = ramp(small)
    return resample(small, catmull_rom(i + 0.5 - (i[:, None] + 0.5) / scale))


def defocused_or_shaken(x: Tensor, scale: Tensor) -> Tensor:
    """Through a disc or a stroke of up to three small pixels, or five large ones."""
    padded = F.pad(x, (MARGIN,) * 4, "reflect")  # or one edge would be blurred into the opposite one
    side = padded.shape[-1]
    i = (ramp(padded) + side // 2) % side - side // 2
    angle, reach = uniform(x, 0, torch.pi), uniform(x, 0.4, 1) * (1.5 * scale).clamp(min=2.5)
    along, across = i * angle.cos() + i[:, None] * angle.sin(), i[:, None] * angle.cos() - i * angle.sin()
    disc = (0.8 * reach + 0.5 - along.hypot(across)).clamp(0, 1)
    stroke = (reach + 0.5 - along.abs()).clamp(0, 1) * (1 - across.abs()).clamp(min=0)
    spread = either(0.5, disc, stroke)
    spectrum = torch.fft.rfft2(padded) * torch.fft.rfft2(spread / spread.sum((2, 3), keepdim=True))
    return torch.fft.irfft2(spectrum)[..., MARGIN:-MARGIN, MARGIN:-MARGIN]


def noisy(small: Tensor) -> Tensor:
    white = torch.randn_like(small) * log_uniform(small, 1 / 255, 20 / 255)
    return (small + either(0.7, camera_noise(small) * uniform(small, 0.1, 0.7), white)).clamp(0, 1)


def harmed(ideal: Tensor, scale: Tensor) -> Tensor:
    """The small picture as users have it: softer, noisy and compressed."""
    seen = ideal.clone()
    if len(chosen := choose(0.14, seen)):
        seen[chosen] = defocused_or_shaken(seen[chosen], scale[chosen])
    t = shrink_offsets(ideal, scale)
    lanczos = torch.sinc(t) * torch.sinc(t / 3) * (t.abs() < 3)
    soft = torch.exp(-0.5 * (t / log_uniform(ideal, 0.3, 0.95)) ** 2)
    small = resample(seen, either(0.5, catmull_rom(t), either(0.25, lanczos, soft))).clamp(0, 1)
    change_some(0.4, noisy, small)
    change_some(0.75, lambda x: jpeg(x, log_uniform(x, 0.12, 2.5)), small)
    return small


def detailed_crops(material: Material, count: int, side: int) -> Tensor:
    """Soft crops teach little about enlarging, so fewer of them are kept."""
    crops = material.crops(count * 8 // 5, side, WARPED_SHARE)
    bends = crops[:, 1, ::4].diff(n=2).abs().mean((1, 2))
    return crops[torch.multinomial(bends.clamp(0.5 / 255, 12 / 255), count)]


def make_pairs(material: Material, count: int, side: int) -> Pairs:
    ideal = detailed_crops(material, count, side)
    for share, change in (
        (0.04, material.drawn),
        (0.02, scenes.woven),
        (0.02, scenes.clipped),
        (0.04, to_grey),
        (0.004, scenes.flat),
    ):
        change_some(share, change, ideal)
    scales, shares = constant(WHOLE_SCALES, ideal.device)
    whole = scales[torch.multinomial(shares, count, replacement=True)].view(-1, 1, 1, 1)
    scale = either(WHOLE_SHARE, whole, log_uniform(ideal, 1, 4))
    cut = round(count * UNTOUCHED_SHARE)
    small = torch.cat([shrink(ideal[:cut], scale[:cut]), harmed(ideal[cut:], scale[cut:])])
    return Pairs(enlarge(store(small), scale), scale.flatten() / SCALE_PER_HINT, ideal)


def scores(net: Network, photos: Tensor) -> dict[str, float]:
    found = {}
    for factor in (2, 4):
        scale = photos.new_full((1, 1, 1, 1), factor)
        small = store(shrink(photos, scale))
        with torch.random.fork_rng([photos.device] if photos.is_cuda else []):
            torch.manual_seed(0)  # which pictures get their colours halved
            compressed = store(jpeg(small, torch.ones_like(scale)))
        for name, x in (("clean", small), ("jpeg50", compressed)):
            result = run(net, enlarge(x, scale), factor / SCALE_PER_HINT)
            found[f"x{factor}_{name}"] = psnr(store(result), photos)
    return found
