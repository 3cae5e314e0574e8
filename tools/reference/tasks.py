"""What the trainer does differently for each task."""

from argparse import Namespace

from . import blur, pairs, raw, upscale
from .material import Material
from .network import Network
from .scores import Validation

TASKS = ("denoise", "raw", "upscale", "deblur", "video")
SCORED_SIDE = 480  # whole periods of X-Trans, and whole pixels at every scale


def make_pairs(args: Namespace, material: Material) -> pairs.Pairs:
    """For one round."""
    count = args.round * args.batch
    if args.task == "denoise":
        return pairs.make_pairs(material, count, args.side, args.camera, args.rare)
    if args.task == "raw":
        return raw.make_pairs(material, count, args.side, 0 if args.bayer_only else args.x_trans)
    if args.task == "deblur":
        return blur.make_pairs(material, count, args.side)
    return upscale.make_pairs(material, count, args.side, args.look)


def scores(net: Network, validation: Validation, sigmas: tuple[int, ...] = (25,)) -> str:
    if net.task == "denoise":
        found = validation.scores(net, sigmas)
    else:
        photos = validation.kodak[..., :SCORED_SIDE, :SCORED_SIDE].contiguous()
        found = {"raw": raw.scores, "upscale": upscale.scores, "deblur": blur.scores}[net.task](net, photos)
    return " ".join(f"{name} {score:.3f}" for name, score in found.items())
