"""Takes a stack through an engine, a frame at a time. Its last three axes are rows, columns and samples."""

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
    measures: bytes | None,
    options: Options,
    progress: Callable[[float], object],
) -> NDArray[Any]:
    result = np.empty(result_shape(stack.shape, options), stack.dtype.newbyteorder("="))
    count = math.prod(stack.shape[:-3])
    for done, index in enumerate(np.ndindex(stack.shape[:-3])):

        def tell(share: float, done: int = done) -> None:
            progress((done + share) / count)

        frame, room = _as_bytes(stack[index]), result[index].view(np.uint8)
        with holder.engine() as engine:
            found = engine.restore_frame(frame, room, measures, options, tell)
        pass_on_warnings(found)
        tell(1)
    return result.astype(stack.dtype, copy=False)


def _as_bytes(frame: NDArray[Any]) -> tuple[NDArray[np.uint8], str]:
    packed = np.ascontiguousarray(frame, frame.dtype.newbyteorder("="))
    return packed.reshape(-1).view(np.uint8).reshape(*frame.shape[:2], -1), frame.dtype.name
