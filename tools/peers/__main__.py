"""Times d4r beside its peers, and prints the table.

parts (default: gpu cpu):
  gpu          bench eager ffdnet dncnn compiled
  cpu          sgemm command bench-cpu onnx
  bench        `d4r bench`, network alone, for each of --bench
  eager        d4r's network in PyTorch, f16
  compiled     the same with torch.compile; the work folder keeps its kernels for a second run
  ffdnet       a convolution stack of FFDNet's shape in PyTorch, f16
  dncnn        the same of DnCNN's
  real-esrgan  Real-ESRGAN x4plus in PyTorch; real_esrgan.py says how to get its weights
  sgemm        the machine's f32 matrix product, on all threads and on one
  command      the whole `d4r denoise --device cpu`, JPEG to JPEG, on all threads and on one
  bench-cpu    `d4r bench --device cpu`, network alone
  onnx         d4r's network in ONNX Runtime on the CPU
  export       only writes the file for `onnx` into the work folder; any machine can do that
  quality      `d4r eval` on --kodak of each model in --bench, for the plot; likewise
  none         only prints the table and draws the plot

examples, from the repository's root:
  python -m tools.peers --d4r target/release/d4r --json peers.json

  # In steps: each run adds to the JSON file.
  python -m tools.peers export --work WORK
  python -m tools.peers cpu --work WORK --d4r D4R --json peers.json
  python -m tools.peers compiled --work WORK --json peers.json
  python -m tools.peers bench eager ffdnet dncnn --d4r D4R --json peers.json
  python -m tools.peers quality --kodak KODAK24 --d4r D4R --json peers.json --plot peers.svg

  # A quick trial of every timing, with no GPU.
  python -m tools.peers --d4r D4R --model fast --bench fast,cpu --torch-device cpu \\
      --gpu-size 64x48 --cpu-size 64x48 --sgemm-side 256
"""

import argparse
import os
import sys
import time
from dataclasses import fields
from pathlib import Path
from typing import Any

from . import isolation
from .isolation import Task
from .measuring import Settings, Size
from .results import Results

GROUPS = {
    "gpu": ["bench", "eager", "ffdnet", "dncnn", "compiled"],
    "cpu": ["sgemm", "command", "bench-cpu", "onnx"],
}
BENCHES = ["photo,vulkan", "fast,vulkan", "photo,vulkan,khr", "photo,vulkan,plain", "photo,cuda", "fast,cuda"]


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m tools.peers", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )

    def add(flag: str, default: object, text: str, **rest: Any) -> None:
        parser.add_argument(flag, default=default, help=text + (" [%(default)s]" if default else ""), **rest)

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    parser.add_argument("parts", nargs="*", default=list(GROUPS), metavar="PART", help="run in this order")
    add("--d4r", "d4r", "the program", metavar="PATH")
    add("--model", "photo", "the network that PyTorch, ONNX Runtime and the CPU parts run")
    add("--bench", BENCHES, "the runs of `d4r bench`", nargs="+", metavar="MODEL,DEVICE[,KERNELS]")
    add("--gpu-size", "3840x2160", "even sides", type=Size.parse, metavar="WxH")
    add("--cpu-size", "1920x1080", "for the CPU parts", type=Size.parse, metavar="WxH")
    add("--torch-device", "cuda", "cuda[:N], or cpu, which uses f32")
    add(
        "--per-stage",
        False,
        "compile attention and the MLP alone, not the whole network",
        action="store_true",
    )
    add("--threads", cores, "for the CPU parts", type=int)
    add("--sgemm-side", 4096, "of the square matrices", type=int)
    add("--kodak", None, "the 24 clean Kodak pictures, for `quality`", type=Path, metavar="DIR")
    add("--work", "target/peers", "keeps the ONNX file and compiled kernels", type=Path, metavar="DIR")
    add("--timeout", 300, "the limit for each measurement", type=float, metavar="SECONDS")
    add("--json", None, "add each result to this file as it comes", type=Path, metavar="FILE")
    add("--plot", None, "draw quality against speed", type=Path, metavar="FILE.svg")
    return parser


def tasks_by_part(args: argparse.Namespace) -> dict[str, list[Task]]:
    benches = [tuple(bench.split(",")) for bench in args.bench]
    return {
        "bench": [Task("d4r", "bench", bench) for bench in benches],
        "eager": [Task("pytorch", "same_network", (False,))],
        "compiled": [Task("pytorch", "same_network", (True,))],
        "ffdnet": [Task("pytorch", "ffdnet")],
        "dncnn": [Task("pytorch", "dncnn")],
        "real-esrgan": [Task("real_esrgan", "speed")],
        "sgemm": [Task("cpu", "sgemm")],
        "command": [Task("d4r", "whole_command")],
        "bench-cpu": [Task("d4r", "bench", (args.model, "cpu"))],
        "onnx": [Task("cpu", "onnx_runtime")],
        "export": [Task("cpu", "export")],
        "quality": [Task("d4r", "quality", (model,)) for model in sorted({bench[0] for bench in benches})],
        "none": [],
    }


def prepare_environment(settings: Settings) -> None:
    settings.work.mkdir(parents=True, exist_ok=True)
    os.environ.pop("OPENBLAS_CORETYPE", None)  # it would hold NumPy to an older processor's kernels
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = str(settings.threads)
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(settings.work.resolve() / "inductor")


def main() -> int:
    parser = argument_parser()
    args = parser.parse_args()
    tasks = tasks_by_part(args)
    parts = [part for name in args.parts for part in GROUPS.get(name, [name])]
    if unknown := [part for part in parts if part not in tasks]:
        parser.error(f"no such part: {', '.join(unknown)}")
    if "quality" in parts and not args.kodak:
        parser.error("`quality` needs --kodak")
    if args.json and not args.json.parent.is_dir():
        parser.error(f"{args.json.parent} is not a folder")
    settings = Settings(**{field.name: getattr(args, field.name) for field in fields(Settings)})
    prepare_environment(settings)

    results = Results.load(args.json) if args.json and args.json.exists() else Results()
    failures, start = [], time.monotonic()
    for part, task in [(name, task) for name in parts for task in tasks[name]]:
        try:
            for result in isolation.run(task, settings, args.timeout):
                print(f"[{time.monotonic() - start:4.0f} s]", " | ".join(result.cells()), flush=True)
                results.add(result)
                if args.json:
                    results.save(args.json)
        except ChildProcessError as error:
            failures.append(f"failed: {part} {task.arguments or ''}: {error}")
            print(failures[-1], file=sys.stderr, flush=True)
    if results.speeds:
        print(f"\n{results.table()}", flush=True)
    if args.plot:
        from . import plot  # here, so that the timings need no Matplotlib

        try:
            plot.draw(results, args.plot)
        except ValueError as error:
            failures.append(f"failed: the plot: {error}")
    for failure in failures:
        print(failure, file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
