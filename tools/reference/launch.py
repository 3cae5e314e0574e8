"""Launches the Triton kernels, with the tile sizes that were fastest on an H200."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor
from triton import cdiv, next_power_of_2  # type: ignore[import-untyped, import-not-found, unused-ignore]

from . import kernels
from .network import HEAD_DIM, WINDOW

MULTIPROCESSORS = 132


class RowTile(NamedTuple):
    rows: int = 64
    chunk: int = 32
    warps: int = 4
    stages: int = 3
    resident: int = 2  # programs on each multiprocessor, for kernels that loop over rows


# By kernel and channels, where the usual tile is slower.
ROW_TILES = {
    ("project_in", 160): RowTile(stages=2),
    ("project_out", 64): RowTile(chunk=64, stages=2),
    ("project_out", 128): RowTile(chunk=64, stages=2),
    ("project_out", 160): RowTile(stages=2),
    ("feed_forward", 160): RowTile(stages=2),
    ("hidden_backward", 64): RowTile(chunk=128),
    ("hidden_backward", 128): RowTile(chunk=128, warps=8, resident=1),
    ("hidden_backward", 160): RowTile(chunk=64, stages=2, resident=1),
    ("project_in_backward", 64): RowTile(stages=4),
    ("project_in_backward", 128): RowTile(stages=4),
    ("project_in_backward", 160): RowTile(stages=4),
}
RESIDENT_WINDOWS = {"attend": 4, "attend_backward": 2}  # programs whose registers fit a multiprocessor


def tile_options(kernel: Any, width: int, channels: int) -> tuple[RowTile, dict[str, int]]:
    tile = ROW_TILES.get((kernel.__name__, channels), RowTile())
    tile = tile._replace(chunk=math.gcd(tile.chunk, width))
    sizes = {"WIDTH": width, "C": channels, "SPAN": next_power_of_2(channels)}
    return tile, sizes | {
        "ROWS": tile.rows,
        "CHUNK": tile.chunk,
        "num_warps": tile.warps,
        "num_stages": tile.stages,
    }


def over_rows(kernel: Any, width: int, x: Tensor, *others: Tensor) -> None:
    tile, options = tile_options(kernel, width, x.shape[-1])
    kernel[(x.shape[:-1].numel() // tile.rows,)](x, *others, **options)


def over_chunks(kernel: Any, width: int, rows: Tensor, *others: Tensor) -> None:
    tile, options = tile_options(kernel, width, rows.shape[-1])
    chunks = width // tile.chunk
    shares = min(tile.resident * MULTIPROCESSORS // chunks, len(rows) // tile.rows)
    kernel[(chunks, shares)](rows, *others, len(rows), **options)


def over_windows(kernel: Any, x: Tensor, shift: int, *args: Any) -> None:
    qkv, table = args[:2]
    side, heads = x.shape[1], len(table)
    windows, width = len(x) * ((side + 2 * shift) // WINDOW) ** 2, heads * HEAD_DIM
    programs = min(windows, RESIDENT_WINDOWS[kernel.__name__] * MULTIPROCESSORS // heads)
    kernel[(heads, programs)](*args, windows, side, shift, WIDTH=width, PARTS=qkv.shape[-1] // width)


def fold_mirrored(planes: Tensor, side: int, shift: int) -> None:
    _, tokens, width = planes.shape
    kernels.fold_mirrored[(tokens // 128, width // 32)](planes, side, shift, WIDTH=width, ROWS=128)


def weight_gradients(*layers: tuple[Tensor, Tensor]) -> list[Tensor]:
    """A layer is its result's gradient and its input. Gives each one's matrix and bias gradients, in f32."""
    sizes = [d_out.shape[1] * columns for d_out, inputs in layers for columns in (inputs.shape[1], 1)]
    sums, gradients = layers[0][0].new_zeros(sum(sizes), dtype=torch.float32).split(sizes), []
    for (d_out, inputs), matrix, bias in zip(layers, sums[::2], sums[1::2], strict=True):
        (tokens, outs), ins = d_out.shape, inputs.shape[1]
        tile = 64 if ins <= 64 else 128
        grid = cdiv(outs, 64), cdiv(ins, tile)
        programs = MULTIPROCESSORS * (1 if outs == ins else 2)
        shares = min(max(programs // math.prod(grid), 1), tokens // 64)
        kernels.weight_gradient[(*grid, shares)](
            d_out, inputs, matrix, bias, tokens, OUT=outs, IN=ins, TILE_IN=tile, num_stages=4
        )
        gradients += [matrix.view(outs, ins), bias]
    return gradients
