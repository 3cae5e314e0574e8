"""Takes a stack through an engine, a frame at a time. Its last three axes are rows, columns and samples."""

import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._engine import Holder, pass_on_warnings
from ._options import Options


def result_shape(shape: tuple[int, ...], options: Options) -> tuple[int, ...]:
    *frames, height, width, samples = shape
    width, height = _native.result_size((width, height), options)
    return (*frames, height, width, samples)


def measured_frames(stack: Any) -> list[Any]:
    """Those on which its ranges are measured. A lone frame needs none."""
    count = math.prod(stack.shape[:-3])
    numbers = _native.measured_frames(count) if count > 1 else []
    return [stack[tuple(map(int, np.unravel_index(number, stack.shape[:-3])))] for number in numbers]


def measure(holder: Holder, frames: Iterable[NDArray[Any]], count: int, options: Options) -> bytes | None:
    if count < 2:
        return None
    with holder.engine() as engine:
        return engine.measure_stack(map(_as_bytes, frames), count, options)


def restore(
    holder: Holder,
    stack: NDArray[Any],
    sequence: int | None,
    measures: bytes | None,
    options: Options,
    progress: Callable[[float], object],
    wanted: slice = slice(None),
) -> NDArray[Any]:
    """Frames along the axis `sequence` are neighbours. The result has only the `wanted` steps of it."""
    ranges = [
        range(length)[wanted if axis == sequence else slice(None)]
        for axis, length in enumerate(stack.shape[:-3])
    ]
    shape = (*map(len, ranges), *stack.shape[-3:])
    result, count = (
        np.empty(result_shape(shape, options), stack.dtype.newbyteorder("=")),
        math.prod(shape[:-3]),
    )
    for done, (index, place) in enumerate(
        zip(itertools.product(*ranges), np.ndindex(shape[:-3]), strict=True)
    ):

        def tell(share: float, done: int = done) -> None:
            progress((done + share) / count)

        frame, room = _as_bytes(stack[index]), result[place].view(np.uint8)
        neighbours = [_as_bytes(stack[other]) for other in _neighbours(index, stack.shape, sequence)]
        with holder.engine() as engine:
            found = engine.restore_frame(frame, neighbours, room, measures, options, tell)
        pass_on_warnings(found)
        tell(1)
    return result.astype(stack.dtype, copy=False)


def _neighbours(index: tuple[int, ...], shape: tuple[int, ...], axis: int | None) -> list[tuple[int, ...]]:
    if axis is None:
        return []
    return [
        (*index[:axis], step, *index[axis + 1 :]) for step in _native.neighbours(index[axis], shape[axis])
    ]


def _as_bytes(frame: NDArray[Any]) -> tuple[NDArray[np.uint8], str]:
    packed = np.ascontiguousarray(frame, frame.dtype.newbyteorder("="))
    return packed.reshape(-1).view(np.uint8).reshape(*frame.shape[:2], -1), frame.dtype.name
