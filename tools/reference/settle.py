"""Makes a trained model leave flat colours alone, and otherwise keeps its results. Needs no GPU.

A picture's outermost pixels get fewer of the head's overlapping patches, and training sees too few of them.
"""

import argparse
import copy
from pathlib import Path

import torch
from torch import Tensor

from .files import load_model, save_model
from .imaging import either
from .material import Material
from .pairs import CAMERA_SHARE, RARE_SHARE, deal, make_pairs

BATCH, SIDE, ROUND = 8, 64, 32
FLAT_WEIGHT = 0.1


def flat_colours(count: int) -> Tensor:
    """Black, white, and then greys and colours, some of them pure."""
    colour = torch.rand(count, 3, 1, 1)
    colour = either(0.5, colour[:, :1].expand_as(colour), colour)
    colour = either(0.2, colour.round(), colour)
    colour[0], colour[1] = 0, 1
    return colour.expand(-1, -1, 32, 32)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.reference.settle", description=__doc__)
    parser.add_argument("model", metavar="NAME|FILE")
    parser.add_argument("out", type=Path, help="the model file to write")
    parser.add_argument("--data", type=Path, required=True, help="holds train/")
    parser.add_argument("--rounds", type=int, default=20, help=f"of {ROUND} steps each")
    parser.add_argument("--rate", type=float, default=4e-5, help="the first learning rate")
    args = parser.parse_args()
    torch.manual_seed(0)
    net, material = load_model(args.model), Material(args.data, torch.device("cpu"))
    original, optimiser = copy.deepcopy(net).requires_grad_(False), torch.optim.Adam(net.parameters())
    for done in range(args.rounds):
        optimiser.param_groups[0]["lr"] = args.rate * min(done / 4 + 0.05, 1 - done / args.rounds)
        pairs = make_pairs(material, BATCH * ROUND, SIDE, CAMERA_SHARE, RARE_SHARE)
        for noisy, hint in deal((pairs.noisy, pairs.hint), ROUND):
            flat = flat_colours(4)
            drift = (255 * (net(noisy, hint) - original(noisy, hint))).square().mean()
            moved = 255 * (net(flat) - flat).abs().amax((1, 2, 3))  # the worst pixel is in a corner
            optimiser.zero_grad()
            (drift + FLAT_WEIGHT * (moved.mean() + moved[:2].mean())).backward()
            optimiser.step()
        print(f"in levels: drift {drift.sqrt():.2f}, black {moved[0]:.2f}, white {moved[1]:.2f}", flush=True)
    save_model(net, args.out)


if __name__ == "__main__":
    main()
