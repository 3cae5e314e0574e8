"""Averages the weights of models that come from one run, or from short runs with one start."""

import argparse
from pathlib import Path

import torch

from .files import load_model, save_model


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.reference.average", description=__doc__)
    parser.add_argument("out", type=Path, help="the model file to write")
    parser.add_argument("models", nargs="+", metavar="NAME|FILE")
    args = parser.parse_args()
    nets = [load_model(name) for name in args.models]
    if any((net.shape, net.task) != (nets[0].shape, nets[0].task) for net in nets):
        parser.error("the models differ in shape or task")
    for twins in zip(*(net.parameters() for net in nets), strict=True):
        twins[0].data = torch.stack(twins).mean(0)
    save_model(nets[0], args.out)


if __name__ == "__main__":
    main()
