"""Dask arrays. Only choices and measures travel; each worker opens an engine of its own."""

import math
import re
import sys
from dataclasses import replace
from functools import cache
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap
from numpy.typing import NDArray

from . import _frames, _native
from ._engine import Choice, Holder, shared
from ._options import Options


def restore(choice: Choice, stack: da.Array, sequence: int | None, options: Options) -> da.Array:
    shape, frame_axes = _frames.result_shape(stack.shape, options), range(stack.ndim - 3, stack.ndim)
    # Frames are whole, since each is measured as a whole. Their number in a chunk is Dask's to limit.
    chunks = {axis: -1 if axis in frame_axes else "auto" for axis in range(stack.ndim)}
    is_cut = any(len(stack.chunks[axis]) > 1 for axis in frame_axes)
    stack = stack.rechunk(chunks) if is_cut else stack
    frames, count = _frames.measured_frames(stack), math.prod(shape[:-3])
    # A copy lets the frame's chunk go.
    frames = [frame.map_blocks(np.copy) for frame in frames]
    measures = dask.delayed(_measure, pure=True)(choice, frames, count, options)
    padded = stack
    if sequence is not None:
        stack = stack.rechunk({sequence: _long_enough(stack.chunks[sequence])})
        padded = overlap(stack, depth={sequence: min(_native.GUIDES, stack.shape[sequence])}, boundary="none")
    return padded.map_blocks(
        _restore_chunk,
        sequence,
        stack.numblocks,
        measures,
        choice,
        options,
        chunks=(*stack.chunks[:-3], *((side,) for side in shape[-3:])),
        meta=np.empty((0,) * stack.ndim, stack.dtype),
        token=f"d4r-{options.job}",
    )


def _measure(choice: Choice, frames: list[NDArray[Any]], count: int, options: Options) -> bytes | None:
    return _frames.measure(_holder(choice), frames, count, options)


def _long_enough(chunks: tuple[int, ...]) -> tuple[int, ...]:
    """So that a frame's neighbours are in its own chunk or the next."""
    return ensure_minimum_chunksize(min(_native.GUIDES, sum(chunks)), chunks)


def _restore_chunk(
    chunk: NDArray[Any],
    sequence: int | None,
    blocks: tuple[int, ...],
    measures: bytes | None,
    choice: Choice,
    options: Options,
    block_id: tuple[int, ...],
) -> NDArray[Any]:
    own = slice(None)
    if sequence is not None:
        is_first, is_last = block_id[sequence] == 0, block_id[sequence] == blocks[sequence] - 1
        own = slice(None if is_first else _native.GUIDES, None if is_last else -_native.GUIDES)
    return _frames.restore(_holder(choice), chunk, sequence, measures, options, lambda _: None, own)


def _holder(choice: Choice) -> Holder:
    return shared(replace(choice, device=_own_device()) if choice.device == "auto" else choice)


def _own_device() -> str:
    try:
        name = str(sys.modules["distributed"].get_worker().name)
    except (KeyError, ValueError):
        return "auto"
    return device_of_worker(name, _gpus())


def device_of_worker(name: str, gpus: list[str]) -> str:
    """The workers of one machine are numbered at the ends of their names."""
    number = re.search(r"\d+$", name)
    return gpus[int(number[0]) % len(gpus)] if number and len(gpus) > 1 else "auto"


_gpus = cache(_native.gpus)
