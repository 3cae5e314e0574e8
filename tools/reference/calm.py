"""Corrects an upscaler on the CPU: ripples on smooth slopes, halos on pixel art, and colours that drift.

Everywhere else its own results are the target, so what it draws stays.
"""

import argparse
import random
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from .damage import bicubic
from .files import load_model, save_model
from .imaging import blur
from .material import Material
from .optimiser import Optimiser
from .scores import run
from .step import ripples, rms_errors
from .upscale import SCALE_PER_HINT, make_pairs, pixel_art_pair, slope_pair

SIDE, SMALL_SIDE = 96, 48  # of the ordinary crops, and of the slopes and the pixel art
TONE_RADIUS = 3.0  # what is coarser than this comes from the faithful model
RIPPLE_WEIGHT = 4.0


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.reference.calm", description=__doc__)
    add = parser.add_argument
    add("model", metavar="NAME|FILE")
    add("out", type=Path, help="the model file to write")
    add("--data", type=Path, required=True, help="holds train/")
    add("--faithful", metavar="NAME|FILE", default="upscale", help="the model whose tones are kept")
    add("--steps", type=int, default=1000)
    add("--crops", type=int, default=500)
    add("--rate", type=float, default=1e-4)
    add("--art", type=float, default=0.08, help="the weight of the error on pixel art")
    args = parser.parse_args()
    torch.manual_seed(0)
    random.seed(0)
    torch.set_flush_denormal(True)
    net, faithful = load_model(args.model), load_model(args.faithful)
    pairs = make_pairs(Material(args.data, torch.device("cpu")), args.crops, SIDE, "sharp")

    def target_of(x: Tensor, hint: Tensor) -> Tensor:
        own, plain = (run(model, x, hint.item()) for model in (net, faithful))
        return own + blur(plain - own, x.new_full((), TONE_RADIUS))

    targets = torch.cat([*map(target_of, pairs.noisy.split(1), pairs.hint)])
    optimiser, like = Optimiser(net, False, 0.0), torch.empty(4, 3, SMALL_SIDE, SMALL_SIDE)
    for step in range(args.steps):
        some, scale = torch.randint(args.crops, (2,)), random.choice([1, 1.5, 2, 2, 2, 3, 4, 4, 4])
        small = like[..., : round(SMALL_SIDE / scale), : round(SMALL_SIDE / scale)]
        slopes, art = slope_pair(small[:3], like[:3]), pixel_art_pair(small[3:], like[3:])
        estimate, hint = bicubic(torch.cat([slopes[0], art[0]]), SMALL_SIDE), scale / SCALE_PER_HINT
        results, kept = net(estimate, torch.full((4,), hint)), net(pairs.noisy[some], pairs.hint[some])
        drift, ripple = rms_errors(kept, targets[some]).mean(), ripples(results[:3], slopes[1]).mean()
        tones = F.avg_pool2d(kept - targets[some], 8).abs().mean()
        loss = drift + tones + RIPPLE_WEIGHT * ripple + args.art * rms_errors(results[3:], art[1]).mean()
        optimiser.rate.fill_(args.rate * min((step + 1) / 30, 1) * (1 - step / args.steps))
        optimiser.step(optimiser.scaled_gradient(loss))
        if (step + 1) % 100 == 0 or step + 1 == args.steps:
            print(f"step {step + 1}: drift {255 * drift:.2f}, ripples {255 * ripple:.3f} levels", flush=True)
            save_model(net, args.out)


if __name__ == "__main__":
    main()
