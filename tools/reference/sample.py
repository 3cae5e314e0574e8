"""Gives a clean photo the noise of the simulated camera, as a RAW developer would export it."""

import argparse
import dataclasses
from pathlib import Path

import torch

from .files import read_planes, write_planes
from .imaging import blur
from .sensor import TYPICAL_MATRIX, Camera, along_edges, colour_matrix

ELECTRON, READ_ELECTRONS = 3e-3, 1.2  # a modern sensor at a high ISO
LENS_BLUR = 0.55  # in pixels; finer detail would alias into false colours


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.reference.sample", description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    torch.manual_seed(0)
    photo = read_planes([args.photo])
    height, width = photo.shape[2:]
    side = max(height, width)
    square = torch.nn.functional.pad(photo, (0, side - width, 0, side - height), "replicate")
    one = torch.ones(1, 1, 1, 1)
    camera = dataclasses.replace(
        Camera.draw(square, ELECTRON, ELECTRON),
        read=one * ELECTRON * READ_ELECTRONS,
        matrix=colour_matrix(torch.tensor([TYPICAL_MATRIX])),
        gamma=one,
        contrast=0 * one,
    )
    mosaic = camera.expose(camera.light(blur(square, one * LENS_BLUR))).clamp(0, 1)
    write_planes(camera.render(along_edges(mosaic, camera.sites))[..., :height, :width], args.out)


if __name__ == "__main__":
    main()
