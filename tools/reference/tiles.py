"""Cuts the photos of unpacked Debian packages into training tiles, as listed in debian_photos.txt."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

LIST = Path(__file__).with_name("debian_photos.txt")
SIDE = 512
LEAST_DETAIL = 2.5  # in 8-bit levels; sky and blur teach little, and the other tiles have enough of them


def starts(length: int) -> list[int]:
    """Spread evenly from edge to edge, so tiles may overlap a little."""
    count = max(round(length / SIDE), 1)
    return [round(start) for start in np.linspace(0, length - SIDE, count)]


def detail(tile: Image.Image) -> float:
    grey = tile.convert("L")
    return float((np.asarray(grey, float) - np.asarray(grey.filter(ImageFilter.GaussianBlur(2)))).std())


def tiles(path: Path, shrink: float) -> Iterator[Image.Image]:
    """Shrinking takes out the photo's own noise and compression."""
    photo = Image.open(path).convert("RGB")
    shrink = min(shrink, min(photo.size) / SIDE)
    photo = photo.resize(
        (round(photo.width / shrink), round(photo.height / shrink)), Image.Resampling.LANCZOS
    )
    for top in starts(photo.height):
        for left in starts(photo.width):
            tile = photo.crop((left, top, left + SIDE, top + SIDE))
            if detail(tile) >= LEAST_DETAIL:
                yield tile


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.reference.tiles", description=__doc__)
    parser.add_argument("root", type=Path, help="where the packages were unpacked, with `dpkg -x`")
    parser.add_argument("out", type=Path, help="the train folder")
    args = parser.parse_args()
    count = 0
    for line in LIST.read_text().splitlines():
        if line and not line.startswith("#"):
            shrink, pattern = line.split()
            paths = sorted((args.root / "usr/share").glob(pattern))
            if not paths:
                parser.error(f"{args.root} has no usr/share/{pattern}")
            for path in paths:
                for tile in tiles(path, float(shrink)):
                    tile.save(args.out / f"debian-{count:03}.avif", quality=95, subsampling="4:4:4", speed=8)
                    count += 1
    print(f"{count} tiles")


if __name__ == "__main__":
    main()
