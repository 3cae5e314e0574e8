"""Makes a trained model leave flat colours, mean colours and tiny pictures alone and ignore borders.

Training sees too little of a picture's edges. The outermost pixels get fewer of the head's overlapping
patches, and a picture smaller than a window is mirrored into what looks like noise. This needs no GPU.
"""

import argparse
import copy
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from .artefacts import white_specks
from .behaviour import colour_shift, with_smoothed_noise
from .edits import framed
from .files import load_model, save_model
from .imaging import change_some, change_some_pairs, either, log_uniform, rms, to_rgb, to_ycc, uniform
from .material import Material
from .pairs import CAMERA_SHARE, RARE_SHARE, deal, make_pairs
from .scenes import high_iso

BATCH, SIDE, ROUND = 8, 64, 32
FLAT_WEIGHT, THUMBNAIL_WEIGHT, TINT_WEIGHT = 0.1, 0.1, 2.0


def flat_colours(count: int) -> Tensor:
    """Black, white, and then greys and colours, some of them pure."""
    colour = torch.rand(count, 3, 1, 1)
    colour = either(0.5, colour[:, :1].expand_as(colour), colour)
    colour = either(0.2, colour.round(), colour)
    colour[0], colour[1] = 0, 1
    return colour.expand(-1, -1, 32, 32)


def thumbnails(scenes: Tensor) -> Tensor:
    """Of 3 to 16 pixels a side, and as colourful as icons. Half are blobs of random colours."""
    blobs = F.interpolate(torch.rand(len(scenes), 3, 4, 4), scenes.shape[2:], mode="bilinear")
    scenes = either(0.5, blobs + torch.randn_like(scenes) * uniform(scenes, 0, 0.1), scenes)
    small = to_ycc(
        F.interpolate(scenes, log_uniform(scenes[:2], 3, 17).long().flatten().tolist(), mode="nearest")
    )
    small[:, 1:] *= uniform(small, 1, 3)
    return to_rgb(small).clamp(0, 1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.reference.settle", description=__doc__)
    parser.add_argument("model", metavar="NAME|FILE")
    parser.add_argument("out", type=Path, help="the model file to write")
    parser.add_argument("--data", type=Path, required=True, help="holds train/")
    parser.add_argument("--rounds", type=int, default=20, help=f"of {ROUND} steps each")
    parser.add_argument("--rate", type=float, default=4e-5, help="the first learning rate")
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    net, material = load_model(args.model), Material(args.data, torch.device("cpu"))
    original, optimiser = copy.deepcopy(net).requires_grad_(False), torch.optim.Adam(net.parameters())
    for done in range(args.rounds):
        optimiser.param_groups[0]["lr"] = args.rate * min(done / 4 + 0.05, 1 - done / args.rounds)
        pairs = make_pairs(material, BATCH * ROUND, SIDE, CAMERA_SHARE, RARE_SHARE)
        scenes = material.crops(BATCH * ROUND, SIDE)
        for noisy, hint, scene in deal((pairs.noisy, pairs.hint, scenes), ROUND):
            flat, tiny = flat_colours(4), thumbnails(scene)
            change = 255 * (net(tiny) - tiny)
            smudged = rms(change).mean() + 2 * change.mean((2, 3)).abs().mean()
            noisy[::3] = noisy[::3, 1:2].clone()  # grey noise passes for texture most easily
            kept = original(noisy, hint)
            change_some(0.2, white_specks, noisy)  # or it would forget them while it learns to keep detail
            change_some_pairs(0.45, framed, (noisy, kept))
            drift = (255 * (net(noisy, hint) - kept)).square().mean()
            moved = 255 * (net(flat) - flat).abs().amax((1, 2, 3))  # the worst pixel is in a corner
            shot = with_smoothed_noise(high_iso(scene))
            tint = colour_shift(net(shot), shot)
            faults = FLAT_WEIGHT * (moved.mean() + moved[:2].mean()) + THUMBNAIL_WEIGHT * smudged
            optimiser.zero_grad()
            (drift + faults + TINT_WEIGHT * tint).backward()
            optimiser.step()
        levels = {
            "drift": drift.sqrt(),
            "black": moved[0],
            "white": moved[1],
            "thumbnails": smudged,
            "tint": tint,
        }
        print("in levels:", ", ".join(f"{name} {level:.2f}" for name, level in levels.items()), flush=True)
    save_model(net, args.out)


if __name__ == "__main__":
    main()
