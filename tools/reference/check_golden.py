"""Checks that the reference gives the results in tests/golden: python -m tools.reference.check_golden

With `--write MODEL`, it saves the results of a retrained built-in model instead.
"""

import argparse
import sys

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from .files import REPOSITORY, load_model, read_planes

GOLDEN = REPOSITORY / "tests" / "golden"
HINTS = {"blind": None, "sigma_30": torch.tensor([30 / 255])}
TOLERANCE = 0.005  # in 8-bit levels
# The last two are files that never change, to show that version 1 stays readable.
MODELS = {
    "photo": "photo",
    "fast": "fast",
    "best": "best",
    "version_1": GOLDEN / "version_1/model.safetensors",
    "first_photo": GOLDEN / "version_1/first_photo.safetensors",
}


@torch.no_grad()
def results(name: str) -> dict[str, Tensor]:
    net, picture = load_model(str(MODELS[name])), read_planes([GOLDEN / "input.png"])
    return {case: net(picture, hint)[0].permute(1, 2, 0).contiguous() for case, hint in HINTS.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", choices=["photo", "fast", "best"])
    if retrained := parser.parse_args().write:
        save_file(results(retrained), GOLDEN / f"{retrained}.safetensors")
        return 0
    errors = []
    for name in MODELS:
        expected = load_file(GOLDEN / f"{name}.safetensors")
        for case, result in results(name).items():
            errors.append(255 * (result - expected[case]).abs().max().item())
            print(f"{name} {case}: off by {errors[-1]:.5f}/255")
    return 0 if all(error < TOLERANCE for error in errors) else 1


if __name__ == "__main__":
    sys.exit(main())
