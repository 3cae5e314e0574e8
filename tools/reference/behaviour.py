"""Checks what a model does to clean photos, flat areas, stars, hints, tones, window edges and rare noise."""

import argparse
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor

from .artefacts import KINDS
from .files import load_model, read_planes
from .imaging import blur, rms, store
from .network import Network
from .noise import camera_noise
from .scenes import high_iso
from .scores import denoise, psnr

Finding = tuple[bool, str]
HINTS = (5, 10, 15, 25, 50)


def clean_photos(net: Network, photos: Tensor) -> Iterator[Finding]:
    score = psnr(denoise(net, photos), photos)
    yield score > 45, f"clean photos come back at {score:.1f} dB (above 45)"
    for name, value in (("black", 0), ("white", 1)):
        flat = torch.full_like(photos[:1], value)
        moved = round(255 * (denoise(net, flat) - flat).abs().max().item())
        yield moved == 0, f"flat {name} moves by {moved} levels (0)"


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


def tones(net: Network, photos: Tensor) -> Iterator[Finding]:
    scene = high_iso(photos)
    noisy = store(scene + camera_noise(scene))
    shift = 255 * (denoise(net, noisy) - noisy).mean((2, 3)).abs().mean().item()
    yield shift < 0.15, f"a camera's colours move by {shift:.2f} levels (below 0.15)"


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
    checks = (clean_photos, stars, hints, tones, window_grid, rare_noise)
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
