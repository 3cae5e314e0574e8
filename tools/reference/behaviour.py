"""Checks what a model does to clean pictures, stars, hints, tones, window edges and rare noise."""

import argparse
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor

from .artefacts import KINDS, white_specks
from .drawings import drawings
from .edits import SPECKLE, speckle
from .files import load_model, read_planes
from .imaging import blur, ramp, rms, store
from .network import Network
from .noise import camera_noise
from .scenes import high_iso
from .scores import denoise, psnr
from .sensor import developed

Finding = tuple[bool, str]
HINTS = (5, 10, 15, 25, 50)


def clean_photos(net: Network, photos: Tensor) -> Iterator[Finding]:
    score = psnr(denoise(net, photos), photos)
    yield score > 45, f"clean photos come back at {score:.1f} dB (above 45)"
    for name, value in (("black", 0), ("white", 1)):
        flat = torch.full_like(photos[:1], value)
        moved = round(255 * (denoise(net, flat) - flat).abs().max().item())
        yield moved == 0, f"flat {name} moves by {moved} levels (0)"


def patterns(net: Network, photos: Tensor) -> Iterator[Finding]:
    i = ramp(photos)
    for name, cells in (("checks", i + i[:, None]), ("stripes", i + 0 * i[:, None])):
        pattern = (cells % 2).float().expand_as(photos[:1])
        result = denoise(net, pattern)
        kept = (result[pattern == 1].mean() - result[pattern == 0].mean()).item()
        yield kept > 0.95, f"{name} of one pixel keep {kept:.0%} of their contrast (above 95%)"


def text_and_lines(net: Network, photos: Tensor) -> Iterator[Finding]:
    pages = drawings(8, photos.shape[-1], seed=1).to(photos.device).permute(0, 3, 1, 2) / 255
    for name, clean in (("text", pages[::2]), ("line drawings", pages[1::2])):
        score = psnr(denoise(net, clean), clean)
        yield score > 45, f"clean {name}: back at {score:.1f} dB (above 45)"
        noisy = store(clean + torch.randn_like(clean) * 15 / 255)
        gain = psnr(denoise(net, noisy), clean) - psnr(noisy, clean)
        yield gain > 6, f"{name} in noise of 15: {gain:+.1f} dB (above 6)"


def specks(net: Network, photos: Tensor) -> Iterator[Finding]:
    scene = high_iso(photos) * 0.7
    noisy = store(white_specks(scene + torch.randn_like(scene) * 5 / 255))
    left = ((denoise(net, noisy) - scene) / (1 - scene))[noisy == 1].mean().item()
    yield left < 0.1, f"lone white pixels keep {left:.0%} of their height (below 10%)"


def stars(net: Network, photos: Tensor) -> Iterator[Finding]:
    points = torch.zeros_like(photos[:1])
    where = (..., slice(8, -8, 19), slice(8, -8, 23))  # at an edge, the blur would give a higher peak
    points[where] = 1
    spots = blur(points, points.new_tensor(0.7))
    for peak in (40, 120):
        sky = 0.08 + spots / spots.max() * peak / 255
        result = denoise(net, store(sky + torch.randn_like(sky) * 8 / 255))
        kept = (result[where].mean().item() - 0.08) * 255 / peak
        yield kept > 0.8, f"stars of {peak} levels in noise of 8 keep {kept:.0%} of their peak (above 80%)"


def hints(net: Network, photos: Tensor) -> Iterator[Finding]:
    noisy = store(photos + torch.randn_like(photos) * 15 / 255)
    results = {hint: denoise(net, noisy, hint) for hint in HINTS}
    removed = [255 * rms(result - noisy).mean().item() for result in results.values()]
    felt = all(a < b for a, b in pairwise(removed)) and removed[-1] > 1.5 * removed[0]
    amounts = ", ".join(f"{amount:.1f}" for amount in removed)
    yield felt, f"hints {HINTS} remove {amounts} of noise 15 (rising, by half in all)"
    gain = psnr(results[15], photos) - psnr(denoise(net, noisy), photos)
    yield gain > -0.1, f"the right hint gives {gain:+.2f} dB over none (above -0.1)"


def colour_shift(a: Tensor, b: Tensor) -> Tensor:
    return 255 * (a - b).mean((2, 3)).abs().mean()


def with_smoothed_noise(scene: Tensor) -> Tensor:
    """A camera's noise, too smooth to be taken for a sensor's. Its mean should be kept."""
    noise = camera_noise(scene)
    return store(scene + noise * (SPECKLE[0] / speckle(noise)).clamp(max=1))


def tones(net: Network, photos: Tensor) -> Iterator[Finding]:
    scene = high_iso(photos)
    noisy = with_smoothed_noise(scene)
    shift = colour_shift(denoise(net, noisy), noisy).item()
    yield shift < 0.15, f"a camera's colours move by {shift:.2f} levels (below 0.15)"
    noisy, ideal = map(store, developed(scene))
    before, after = colour_shift(noisy, ideal).item(), colour_shift(denoise(net, noisy), ideal).item()
    yield (
        after < before / 2,
        f"an export's colour cast falls from {before:.2f} to {after:.2f} levels (by half)",
    )


def window_grid(net: Network, photos: Tensor) -> Iterator[Finding]:
    """A grid would show as steps in the error at the windows' edges, which lie on multiples of 8 pixels."""
    error = denoise(net, photos + torch.randn_like(photos) * 25 / 255) - photos
    steps = error.diff(dim=3).square().mean((0, 1, 2)) + error.diff(dim=2).square().mean((0, 1, 3))
    ratio = (steps[7::8].mean() / steps[3::8].mean()).sqrt().item()
    yield ratio < 1.05, f"the error steps {ratio:.3f} times as much at window edges as within (below 1.05)"


def rare_noise(net: Network, photos: Tensor) -> Iterator[Finding]:
    scene = high_iso(photos)
    noise = camera_noise(scene)
    for kind in KINDS:
        noisy = store(kind(scene, noise))
        before, after = psnr(noisy, scene), psnr(denoise(net, noisy), scene)
        yield after > before + 1, f"{kind.__name__}: {before:.2f} to {after:.2f} dB (1 more)"


def report(net: Network, photos: Tensor, side: int = 256) -> bool:
    """Prints each finding, with its aim in brackets, for the middle of these clean photos."""
    side = min(side, *photos.shape[2:]) // 16 * 16
    top, left = ((size - side) // 2 for size in photos.shape[2:])
    photos = photos[..., top : top + side, left : left + side].contiguous()
    torch.manual_seed(0)
    checks = (clean_photos, patterns, text_and_lines, specks, stars, hints, tones, window_grid, rare_noise)
    findings = [found for check in checks for found in check(net, photos)]
    for good, text in findings:
        print("ok  " if good else "MISS", text)
    return all(good for good, _ in findings)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.reference.behaviour", description=__doc__)
    parser.add_argument("model", metavar="NAME|FILE")
    parser.add_argument("photos", type=Path, nargs="+", help="clean photos of one size, never trained on")
    parser.add_argument("--side", type=int, default=256, help="of the part of each photo that is used")
    args = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return (
        0 if report(load_model(args.model).to(device), read_planes(args.photos).to(device), args.side) else 1
    )


if __name__ == "__main__":
    sys.exit(main())
