"""Trains a model on a CUDA GPU: from nothing, or from another model, which may grow deeper."""

import argparse
import dataclasses
import json
import math
import random
import time
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

import torch
from torch import Tensor

from . import behaviour
from .align import GUIDES
from .clip_scores import ClipValidation
from .critic import SharpStep, Weights
from .files import load_model
from .grow import grow
from .learner import Learner
from .lpips import FILE as LPIPS_FILE
from .lpips import Lpips
from .material import Material
from .network import Network, Shape, compiled_stages, fastest_dtype
from .optimiser import Optimiser
from .pairs import CAMERA_SHARE, RARE_SHARE, deal
from .raw import X_TRANS_SHARE
from .scores import Validation
from .step import LANES, Stages, Step
from .tasks import TASKS, make_pairs, scores

Round = Iterable[list[Tensor]]
TEACHER_SHARE = 0.8  # of a target; the rest is the clean picture
TEACHER_BATCH = 128


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.reference.train", description=__doc__)
    add = parser.add_argument
    add("out", type=Path, help="the model file to write, also at each checkpoint")
    add("--data", type=Path, required=True, help="holds train/ (squares of one size), grain/ and val/")
    add("--task", choices=TASKS, default="denoise", help="of all the run's models, whatever they start from")
    add("--look", choices=["faithful", "sharp"], default="faithful", help="of an upscaler")
    add("--critic", type=Path, metavar="FILE", help="for the sharp look; read if it exists, and written")
    add(
        "--loss",
        type=json.loads,
        default={},
        help="JSON: the sharp look's weights that differ from critic.py's",
    )
    add("--resume", metavar="NAME|FILE", help="start from this model's shape and weights")
    add(
        "--shape", type=json.loads, default={}, help="JSON: the fields that differ from --resume's or photo's"
    )
    add("--teacher", metavar="NAME|FILE", help="learn mostly from its results")
    add(
        "--pupil",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME|FILE", "OUT"),
        help="a model that learns from this run's results, or its teacher's, near its end; may be repeated",
    )
    add("--pupil-share", type=float, default=0.3, help="the last part of the run, which pupils join")
    add("--pupil-rate", type=float, default=7e-4, help="their first learning rate, which falls to 0")
    add("--steps", type=int, default=math.inf, help="end after this many steps")
    add("--seconds", type=float, default=math.inf, help="end after this time, set-up included")
    add("--checkpoints", type=int, default=5, help="how often the model is saved and scored")
    add("--since", type=float, default=time.time(), help="the Unix time that --seconds counts from")
    add("--rate", type=float, default=2e-3, help="the first learning rate")
    add("--final-rate", type=float, default=0.0, help="the rate falls in a straight line to this")
    add("--decay", type=float, default=0.05, help="weight decay")
    add("--batch", type=int, default=32)
    add("--side", type=int, default=128, help="of a crop, in pixels")
    add("--round", type=int, default=32, help="how many steps' pairs are made at once")
    add("--camera", type=float, default=CAMERA_SHARE, help="share of pairs whose noise is not Gaussian")
    add("--rare", type=float, default=RARE_SHARE, help="share with a rare kind of noise; part of --camera's")
    add("--bayer-only", action="store_true", help="for a RAW model that is too small to learn X-Trans")
    add("--x-trans", type=float, default=X_TRANS_SHARE, metavar="SHARE", help="of a RAW model's pairs")
    add("--adamw", action="store_true", help="AdamW in place of Muon for the matrices too")
    add("--kernels", choices=["fused", "compiled", "plain"], default="fused")
    add("--device", type=torch.device, default="cuda", help="cpu is for short corrections of small models")
    add("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.steps == args.seconds == math.inf:
        parser.error("give --steps or --seconds")
    if args.batch % LANES:
        parser.error(f"--batch must be a multiple of {LANES}")
    if args.side % 16:
        parser.error("--side must be a multiple of 16")
    if not 0 < args.pupil_share <= 1:
        parser.error("--pupil-share must be above 0 and at most 1")
    if args.look == "sharp" and not (args.task == "upscale" and args.critic):
        parser.error("--look sharp needs --task upscale and --critic")
    if args.look == "sharp" and not (args.data / LPIPS_FILE).is_file():
        parser.error(f"--look sharp needs `python -m tools.reference.lpips fetch {args.data}` first")
    if args.look == "sharp" and args.pupil:
        parser.error("--look sharp takes no --pupil, which would learn only the mean of what is drawn")
    if args.task == "video" and args.teacher:
        parser.error("--task video takes no --teacher")
    data = [args.data / name for name in ("train", "val/kodak24")]
    for folder in (args.out.parent, *(Path(out).parent for _, out in args.pupil), *data):
        if not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    if args.device.type == "cuda" and not torch.cuda.is_available():
        parser.error("training needs a CUDA GPU; `d4r tune` fine-tunes without one")
    return args


def starting_networks(args: argparse.Namespace) -> list[Network]:
    """The main one, then the pupils. Video is denoising with guides."""
    task, guides = ("denoise", GUIDES) if args.task == "video" else (args.task, 0)
    first = load_model(args.resume) if args.resume else Network(Shape(**args.shape))
    nets = [grow(first, dataclasses.replace(first.shape, **args.shape), guides)]
    nets += [grow(net, net.shape, guides) for net in (load_model(name) for name, _ in args.pupil)]
    for net in nets:
        net.to(args.device).task = task
        net.bayer_only, net.look = args.bayer_only, args.look
    return nets


def choose_stages(args: argparse.Namespace, shapes: list[Shape]) -> Stages:
    """The fused kernels run only once they have agreed with the plain network on this device."""
    if args.kernels == "fused":
        try:
            from . import fused  # needs Triton

            error = max(fused.check(shape, args.batch // LANES, args.side, args.device) for shape in shapes)
            print(f"the fused kernels agree with the plain network to {error:.4f}", flush=True)
            return fused.fused_stages
        except Exception as failure:  # Triton's compiler raises many kinds
            print(f"compiling instead, as the fused kernels failed: {str(failure)[-600:]}", flush=True)
    return nullcontext if args.kernels == "plain" else compiled_stages


def rounds(args: argparse.Namespace, teacher: Network | None, stages: Stages) -> Iterator[Round]:
    """Yields the batches of one round after another."""
    if args.task == "video":
        from .pool import pooled_rounds  # needs PyAV

        yield from pooled_rounds(args)
    material = Material(args.data, args.device)
    while True:
        pairs = make_pairs(args, material)
        target = pairs.ideal
        if teacher:
            parts = zip(pairs.noisy.split(TEACHER_BATCH), pairs.hint.split(TEACHER_BATCH), strict=True)
            with torch.no_grad(), stages():
                taught = torch.cat([teacher(noisy, hint, fastest_dtype(noisy)) for noisy, hint in parts])
            target = target.lerp(taught, TEACHER_SHARE)
        batches = deal((pairs.noisy, pairs.hint, pairs.ideal, target), args.round)
        yield batches
        # Pairs take time to make, and transposed they are new to the network.
        yield [[noisy.mT, hint, ideal.mT, target.mT] for noisy, hint, ideal, target in batches]


def make_step(args: argparse.Namespace, net: Network, stages: Stages, example: list[Tensor]) -> Step:
    optimiser = Optimiser(net, not args.adamw, args.decay)
    if args.look == "faithful":
        return Step(optimiser, stages, example)
    lpips = Lpips(args.data, args.device)
    return SharpStep(optimiser, stages, example, lpips, Weights(**args.loss), args.critic)


def main() -> None:
    args = parse_arguments()
    torch.manual_seed(args.seed)
    random.seed(args.seed)
    torch.set_flush_denormal(True)  # the tails of blurs, which a CPU multiplies very slowly
    nets = starting_networks(args)
    teacher = load_model(args.teacher).to(args.device) if args.teacher else None
    stages = choose_stages(args, [model.shape for model in (*nets, teacher) if model])
    if teacher and stages is compiled_stages:
        print("leaving out the teacher, which without the fused kernels costs more than it gives")
        teacher = None
    validation = (ClipValidation if args.task == "video" else Validation)(args.data, args.device)
    supply = rounds(args, teacher, stages)
    batches, outs = next(supply), [args.out, *(Path(out) for _, out in args.pupil)]
    example = next(iter(batches))
    learners = [
        Learner(make_step(args, net, stages, example), out) for net, out in zip(nets, outs, strict=True)
    ]
    leader, *pupils = learners
    for learner in learners:
        print(learner.summary(validation))
    print(f"ready after {time.time() - args.since:.0f} s", flush=True)

    ready, checkpoint, done = time.time(), 1, 0.0
    seconds = max(args.since + args.seconds - ready, 1)
    while done < 1:
        joined = pupils if done >= 1 - args.pupil_share else []
        leader.set_rate(args.rate + (args.final_rate - args.rate) * done, args.round)
        for pupil in joined:
            pupil.set_rate(args.pupil_rate * (1 - done) / args.pupil_share, args.round)
        for noisy, hint, ideal, target, *guides in batches:
            leader.learn([noisy, hint, ideal, target, *guides])
            if joined:
                lesson = target if teacher else ideal.lerp(leader.step.result, TEACHER_SHARE)
                for pupil in joined:
                    pupil.learn([noisy, hint, ideal, lesson, *guides])
        batches = next(supply)
        leader.step.error.item()  # the round's only wait for the GPU
        done = max(leader.steps / args.steps, (time.time() - ready) / seconds)
        if checkpoint / args.checkpoints <= done < 1:
            checkpoint += 1
            for learner in (leader, *joined):
                learner.save()
                print(f"{done:.0%} {learner.summary(validation)}", flush=True)
    print(f"trained for {time.time() - ready:.0f} s")
    for learner in learners:
        learner.save()
    for learner in learners:
        saved = load_model(learner.out).to(args.device)
        print(
            f"{learner.out.name}, {learner.steps} steps: {scores(saved, validation, (15, 25, 50))}",
            flush=True,
        )
        if saved.task == "denoise":
            behaviour.report(saved, validation.kodak)


if __name__ == "__main__":
    main()
