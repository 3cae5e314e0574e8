"""Model files, and pictures."""

import dataclasses
import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from .network import Network, Shape

REPOSITORY = Path(__file__).resolve().parents[2]
VERSIONS = {"denoise": "1", "raw": "2", "upscale": "2", "deblur": "3"}
GUIDED_VERSION = "3"


def load_model(name: str | Path) -> Network:
    """Takes a built-in model's name or a file's path, as `d4r --model` does."""
    built_in = REPOSITORY / "models" / f"{name}.safetensors"
    path = built_in if built_in.is_file() else Path(name)
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    shape, guides = Shape(**json.loads(metadata["shape"])), int(metadata.get("guides", 0))
    net = Network(shape, metadata.get("task", "denoise"), guides)
    net.bayer_only = metadata.get("sensors") == "bayer"
    net.look = metadata.get("look", net.look)
    net.load_state_dict(load_file(path))
    return net


def save_model(net: Network, path: Path) -> None:
    weights = {name: tensor.half().contiguous() for name, tensor in net.state_dict().items()}
    shape = json.dumps(dataclasses.asdict(net.shape))
    version = {"format_version": VERSIONS[net.task]} | ({} if net.task == "denoise" else {"task": net.task})
    if net.guides:
        version = {"format_version": GUIDED_VERSION, "task": net.task, "guides": str(net.guides)}
    sensors = {"sensors": "bayer"} if net.bayer_only else {}
    look = {"look": net.look} if net.task == "upscale" else {}
    save_file(weights, path, {"format": "d4r", "shape": shape} | version | sensors | look)


def read_bytes(paths: Iterable[Path]) -> Tensor:
    """Pictures of one size, sorted by name, as [picture, y, x, RGB]."""
    with ThreadPoolExecutor(8) as pool:
        pictures = pool.map(lambda path: np.asarray(Image.open(path).convert("RGB")), sorted(paths))
        return torch.from_numpy(np.stack(list(pictures)))


def read_planes(paths: Iterable[Path]) -> Tensor:
    """The same as the network takes them: [picture, RGB, y, x], with white at 1."""
    return read_bytes(paths).permute(0, 3, 1, 2) / 255


def write_planes(picture: Tensor, path: Path) -> None:
    """One picture, [1, RGB, y, x], in 8 bits."""
    Image.fromarray((picture[0].clamp(0, 1) * 255).round().byte().permute(1, 2, 0).numpy()).save(path)
