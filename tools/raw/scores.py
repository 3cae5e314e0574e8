"""Scores `d4r denoise` on DNG files that a simulated camera takes of clean pictures.

    python -m tools.raw.scores target/release/d4r KODAK24 --device cuda
    python -m tools.raw.scores target/release/d4r KODAK24 --large big.dng    # only writes a file for timing

The camera and the score are those of the model card. Each result is written as a linear DNG, and read back
from that file.
"""

import argparse
import itertools
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .files import read_float_tiff, write_dng

Floats = NDArray[np.floating]

PATTERNS = {"Bayer": "RG GB", "X-Trans": "GGRGGB GGBGGR BRGRBG GGBGGR GGRGGB RBGBRG"}
# The light that one electron stands for. "Clean" is the demosaicing papers' test: sRGB's own colours.
ELECTRONS = {"clean": 0.0, "ISO 400": 1e-4, "ISO 6400": 1.6e-3, "ISO 51200": 1.3e-2}
READ_NOISE = 2.5
BALANCE = np.array([2, 1, 1.6])
CAMERA_TO_SRGB = np.array([[1.7, -0.6, -0.1], [-0.2, 1.6, -0.4], [0.0, -0.6, 1.6]])
XYZ_TO_SRGB = np.array(
    [[3.240454, -1.537139, -0.498531], [-0.969266, 1.876011, 0.041556], [0.055643, -0.204026, 1.057225]]
)
REC_2020_TO_SRGB = np.array(
    [[1.660491, -0.587641, -0.07285], [-0.12455, 1.1329, -0.008349], [-0.018151, -0.100579, 1.11873]]
)
# The sensor clips this many stops above the picture's white.
HEADROOM = 1
SIDE = 480


def to_linear(x: Floats) -> Floats:
    return np.where(x < 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)


def to_display(x: Floats) -> Floats:
    x = x.clip(0, 1)
    return np.where(x < 0.0031308, x * 12.92, 1.055 * x ** (1 / 2.4) - 0.055)


def shoot(path: Path, scene: Floats, layout: str, electron: float, under: int, bits: int = 16) -> None:
    """Underexposure keeps the photons and lowers the sensor's gain, so the best score is the same."""
    pattern = np.array([["RGB".index(site) for site in row] for row in PATTERNS[layout].split()])
    to_camera = np.linalg.inv(CAMERA_TO_SRGB) / BALANCE[:, None] if electron else np.eye(3)
    rows, columns = (np.arange(side) % len(pattern) for side in scene.shape[:2])
    sites = pattern[rows[:, None], columns, None]
    light = np.take_along_axis(to_linear(scene) @ to_camera.T, sites, 2)[..., 0].clip(0)
    if electron:
        random = np.random.default_rng(list(path.stem.encode()))
        light = (random.poisson(light / electron) + random.normal(0, READ_NOISE, light.shape)) * electron
    black, white, stops = 2 ** (bits - 3), 2**bits - 1, HEADROOM + under
    mosaic = (black + light * (white - black) / 2**stops).round().clip(0, white).astype(np.uint16)
    write_dng(path, mosaic, pattern, (black, white), to_camera @ XYZ_TO_SRGB, to_camera.sum(1), stops)


def psnr(developed: Path, scene: Floats) -> float:
    shown = (to_display(read_float_tiff(developed) @ REC_2020_TO_SRGB.T) * 255).round() / 255
    return -10 * float(np.log10(np.mean((shown - scene) ** 2)))


def score_row(args: argparse.Namespace, scenes: list[Floats], layout: str, under: int) -> list[float]:
    with tempfile.TemporaryDirectory() as name:
        shots, results, developed = (Path(name, part) for part in ("shots", "results", "developed"))
        shots.mkdir()
        for (level, electron), (index, scene) in itertools.product(ELECTRONS.items(), enumerate(scenes)):
            shoot(shots / f"{level} {index}.dng", scene, layout, electron, under)
        denoise = [args.d4r, "denoise", "--quiet"]
        subprocess.run([*denoise, shots, results, "--device", args.device, "--model", args.model], check=True)
        # Strength 0 changes nothing in a linear DNG, and floats get no tone curve.
        subprocess.run(
            [*denoise, results, developed, "--strength=0", "--format=tiff", "--depth=32"], check=True
        )
        return [
            float(np.mean([psnr(developed / f"{level} {i}.tif", scene) for i, scene in enumerate(scenes)]))
            for level in ELECTRONS
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("d4r", help="the program")
    parser.add_argument("pictures", type=Path, help=f"a folder of clean pictures of at least {SIDE}x{SIDE}")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--model", default="photo")
    parser.add_argument("--large", type=Path, help="write a 14-bit DNG of 6000x4000 at ISO 6400, and end")
    args = parser.parse_args()
    pictures = (Image.open(path).convert("RGB") for path in sorted(args.pictures.iterdir()))
    scenes = [np.asarray(picture)[:SIDE, :SIDE] / 255 for picture in pictures]
    if args.large:
        tiles = itertools.cycle(scenes)
        sheet = np.vstack([np.hstack(list(itertools.islice(tiles, 13))) for _ in range(9)])
        shoot(args.large, sheet[:4000, :6000], "Bayer", ELECTRONS["ISO 6400"], under=0, bits=14)
        return
    print(f"| | {' | '.join(ELECTRONS)} |\n{'| --- ' * (1 + len(ELECTRONS))}|")
    for layout, under in itertools.product(PATTERNS, (0, 3)):
        scores = " | ".join(f"{score:.2f}" for score in score_row(args, scenes, layout, under))
        print(f"| {layout}{f', {under} stops under' if under else ''} | {scores} |", flush=True)


if __name__ == "__main__":
    main()
