"""Scores d4r and ffmpeg's filters on clips, and draws slices through time.

A row is one of ffmpeg's filters (hqdn3d, nlmeans, atadenoise), or options for `d4r denoise`.
The margins are over the first row. Results stay in the work folder, and are used again.

  python -m tools.peers.video DATA/val/clips WORK --d4r target/release/d4r --slices slices.png
  python -m tools.peers.video DATA/val/clips WORK --row '--neighbours off' --row '--model new.safetensors'
"""

import argparse
import io
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import tifffile
import torch
from PIL import Image, ImageDraw
from torch import Tensor

from tools.reference.clip_scores import clip_score, read_clips
from tools.reference.imaging import store
from tools.reference.scores import psnr

from .filters import FILTERS, best_graph, filtered

Clips = dict[str, dict[str, tuple[Tensor, Tensor]]]  # noisy and clean, by condition and clip
Results = dict[str, dict[str, Tensor]]
ROWS = ["--neighbours off", "--neighbours on", "--model fast --neighbours on", *FILTERS]
PNG_START = b"\x89PNG\r\n\x1a\n"
ZOOM_ACROSS, ZOOM_IN_TIME, LABEL_HEIGHT = 2, 6, 16


def as_bytes(clip: Tensor) -> np.ndarray:
    return (clip.clamp(0, 1) * 255).round().byte().permute(0, 2, 3, 1).numpy()


def through_a_stack(command: list[str], clip: Tensor, work: Path) -> Tensor:
    """Floats, so that the noise is not clipped, as published tables have it."""
    noisy, clean = work / "noisy.tif", work / "clean.tif"
    tifffile.imwrite(noisy, clip.permute(0, 2, 3, 1).numpy(), photometric="rgb", metadata={"axes": "TYXS"})
    subprocess.run([*command, noisy, clean, "--transfer=display", "--range=full", "--overwrite"], check=True)
    return store(torch.tensor(tifffile.imread(clean)).permute(0, 3, 1, 2))


def through_a_pipe(command: list[str], clip: Tensor) -> Tensor:
    stream = io.BytesIO()
    for frame in as_bytes(clip):
        Image.fromarray(frame).save(stream, "png", compress_level=1)
    files = subprocess.check_output([*command, "-", "-"], input=stream.getvalue()).split(PNG_START)[1:]
    frames = [np.asarray(Image.open(io.BytesIO(PNG_START + file))) for file in files]
    return torch.tensor(np.stack(frames)).permute(0, 3, 1, 2) / 255


def denoised(args: argparse.Namespace, row: str, clips: Clips, condition: str) -> list[Tensor]:
    pairs = list(clips[condition].values())
    if row in FILTERS:
        lessons = pairs
        if condition == "still":  # the settings for a still scene would smear any other
            moving = (clean for _, clean in clips["h264"].values())
            lessons = [
                (clean + noisy - still, clean) for (noisy, still), clean in zip(pairs, moving, strict=True)
            ]
        graph = best_graph(row, lessons)
        print(f"{condition}: {graph}", flush=True)
        return [filtered(noisy, graph) for noisy, _ in pairs]
    command = [args.d4r, "denoise", "--quiet", *shlex.split(row)]
    if args.clipped or condition == "h264":
        return [through_a_pipe(command, noisy) for noisy, _ in pairs]
    return [through_a_stack(command, noisy, args.work) for noisy, _ in pairs]


def results_of(args: argparse.Namespace, row: str, clips: Clips) -> Results:
    results = {}
    for condition, pairs in clips.items():
        words = [*re.findall(r"\w+", row), condition] + ["clipped"] * (args.clipped and row not in FILTERS)
        path = args.work / f"{'-'.join(words)}.npy"
        if not path.is_file():
            np.save(path, np.stack([as_bytes(clip) for clip in denoised(args, row, clips, condition)]))
        results[condition] = dict(zip(pairs, torch.tensor(np.load(path)).movedim(4, 2) / 255, strict=True))
    return results


def print_table(head: list[str], rows: dict[str, list[str]]) -> None:
    print("\n| | " + " | ".join(head) + " |\n" + "| --- " * (len(head) + 1) + "|")
    for name, cells in rows.items():
        print(f"| {name} | " + " | ".join(cells) + " |")


def report(results: dict[str, Results], clips: Clips) -> None:
    def each(row: str, condition: str) -> np.ndarray:
        pairs, found = clips[condition], results[row][condition]
        return np.array([clip_score(condition, found[name], clean) for name, (_, clean) in pairs.items()])

    means = {row: [f"{each(row, condition).mean():.2f}" for condition in clips] for row in results}
    for row, cells in means.items():  # a blur does not flicker either
        still = [psnr(results[row]["still"][name], clean) for name, (_, clean) in clips["still"].items()]
        cells.append(f"{np.mean(still):.2f}")
    print_table([*(name.replace("still", "flicker") for name in clips), "still"], means)
    first, *others = results
    margins = {
        f"{row}, {condition}": [f"{margin:+.2f}" for margin in each(row, condition) - each(first, condition)]
        for row in others
        for condition in clips
        if row not in FILTERS and condition != "still"
    }
    print_table(list(clips["still"]), margins)


def slices(results: dict[str, Results], clips: Clips, name: str) -> Image.Image:
    """One row of pixels, with time running down: the still scene, and beside it the moving one."""
    conditions = ("still", "sigma30")
    strips = {
        label: [clips[c][name][role] for c in conditions] for role, label in enumerate(["noisy", "clean"])
    }
    strips |= {row: [found[c][name] for c in conditions] for row, found in results.items()}
    length, _, height, width = strips["clean"][0].shape
    size = 2 * width * ZOOM_ACROSS, length * ZOOM_IN_TIME
    page = Image.new("RGB", (size[0], len(strips) * (LABEL_HEIGHT + size[1])), "white")
    for index, (label, pair) in enumerate(strips.items()):
        top, strip = index * (LABEL_HEIGHT + size[1]), as_bytes(torch.cat(pair, 3))[:, height // 2]
        ImageDraw.Draw(page).text((2, top + 2), label, "black")
        page.paste(Image.fromarray(strip).resize(size, Image.Resampling.NEAREST), (0, top + LABEL_HEIGHT))
    return page


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m tools.peers.video", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("clips", type=Path, help="holds NAME/ with clean frames, and NAME.h264/; all of one size and length")
    add("work", type=Path)
    add("--d4r", default="d4r")
    add("--row", action="append", help="may be repeated")
    add("--clipped", action="store_true", help="give d4r 8-bit frames throughout, as ffmpeg gets them")
    add("--slices", type=Path, metavar="FILE", help="the picture to draw")
    add("--sliced", default="walk", metavar="NAME", help="its clip")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    clips = read_clips(args.clips)
    results = {row: results_of(args, row, clips) for row in args.row or ROWS}
    report(results, clips)
    if args.slices:
        slices(results, clips, args.sliced).save(args.slices)


if __name__ == "__main__":
    main()
