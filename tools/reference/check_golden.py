"""Checks that the reference gives the results in tests/golden: python -m tools.reference.check_golden

With `--write MODEL`, it saves the results of a retrained built-in model instead.
"""

import argparse
import sys

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from .align import guides_of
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


def read_clip(name: str) -> Tensor:
    """RGB as d4r shows the network a Y4M file of 16 bits and 4:4:4."""
    header, *frames = (GOLDEN / "version_3" / name).read_bytes().split(b"FRAME\n")
    width, height = (int(word[1:]) for word in header.split()[1:3])
    codes = np.frombuffer(b"".join(frames), "<u2").reshape(-1, 3, height, width)
    luma, blue, red = (
        torch.tensor(codes / 256 - np.array([0, 128, 128])[:, None, None]).float() / 255
    ).unbind(1)
    blue, red = luma + 1.8556 * blue, luma + 1.5748 * red
    return torch.stack([red, (luma - 0.2126 * red - 0.0722 * blue) / 0.7152, blue], 1)


@torch.no_grad()
def clip_error() -> float:
    """Of alignment and guides. The model file never changes, to show that version 3 stays readable."""
    net, noisy = load_model(GOLDEN / "version_3/model.safetensors"), read_clip("noisy.y4m")
    return 255 * float((net(noisy, guides=guides_of(noisy)) - read_clip("result.y4m")).abs().max())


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
    print(f"version_3: off by {(of_clip := clip_error()):.5f}/255")
    # The clip is rounded to 16 bits.
    return 0 if max(errors) < TOLERANCE and of_clip < 2 * TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
