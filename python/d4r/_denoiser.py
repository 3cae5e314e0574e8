"""A model on a device, with the jobs as its methods."""

import errno
import math
import os
import sys
from dataclasses import dataclass
from typing import Any, Self, TypeVar, Unpack

import numpy as np

from . import _frames
from ._axes import Axes
from ._engine import Choice, Holder, Path, pass_on_warnings
from ._options import ArrayKeywords, FileKeywords, Look, Options, as_callback, options_of

#: A NumPy array, or a Dask array.
Array = TypeVar("Array")
SAMPLE_TYPES = "uint8, uint16, uint32, int8, int16, int32, int64, float16, float32, float64"


@dataclass(frozen=True)
class Summary:
    """What was found in a file, and done to it. Levels are on the scale of `sigma`, with white at 255."""

    width: int
    height: int
    frames: int
    noise: float
    #: The RMS of the change.
    removed: float
    #: The one that an upscale used.
    look: Look | None
    #: The longest blur that deblurring worked on, in pixels; 0 for a sharp picture.
    blur: int | None
    #: Whether neighbouring frames helped.
    neighbours: bool


class Jobs:
    """See the functions of the same names."""

    def __init__(self, holder: Holder) -> None:
        self._holder = holder

    def denoise(
        self, array: Array, *, sigma: float | None = None, **keywords: Unpack[ArrayKeywords]
    ) -> Array:
        return self._array(array, options_of("denoise", keywords, ArrayKeywords, sigma=sigma), keywords)

    def upscale(
        self, array: Array, scale: float = 2, *, look: Look | None = None, **keywords: Unpack[ArrayKeywords]
    ) -> Array:
        options = options_of("upscale", keywords, ArrayKeywords, scale=scale, look=look)
        return self._array(array, options, keywords)

    def deblur(self, array: Array, *, blur: int | None = None, **keywords: Unpack[ArrayKeywords]) -> Array:
        return self._array(array, options_of("deblur", keywords, ArrayKeywords, blur=blur), keywords)

    def denoise_file(
        self, input: Path, output: Path, *, sigma: float | None = None, **keywords: Unpack[FileKeywords]
    ) -> Summary:
        return self._file(input, output, options_of("denoise", keywords, FileKeywords, sigma=sigma), keywords)

    def upscale_file(
        self,
        input: Path,
        output: Path,
        scale: float = 2,
        *,
        look: Look | None = None,
        **keywords: Unpack[FileKeywords],
    ) -> Summary:
        options = options_of("upscale", keywords, FileKeywords, scale=scale, look=look)
        return self._file(input, output, options, keywords)

    def deblur_file(
        self, input: Path, output: Path, *, blur: int | None = None, **keywords: Unpack[FileKeywords]
    ) -> Summary:
        return self._file(input, output, options_of("deblur", keywords, FileKeywords, blur=blur), keywords)

    def _array(self, array: Any, options: Options, keywords: ArrayKeywords) -> Any:
        if isinstance(array, np.ma.MaskedArray):
            raise TypeError("a mask would be lost: fill a float array with NaN, which stays blank")
        # An xarray holds either kind.
        array = array.data if hasattr(array, "dims") else array
        is_lazy = "dask.array" in sys.modules and isinstance(array, sys.modules["dask.array"].Array)
        array = array if is_lazy else np.asarray(array)
        if array.dtype.name not in SAMPLE_TYPES.split(", "):
            raise TypeError(f"the samples are {array.dtype}, expected one of {SAMPLE_TYPES}")
        axes = Axes.of(array.shape, keywords.get("axes"))
        stack = array.transpose(axes.order)
        stack = stack if axes.has_samples else stack[..., None]
        sequence = axes.sequence() if options.neighbours else None
        if is_lazy:
            if keywords.get("progress") is not None:
                raise ValueError("a Dask array's result is lazy: watch it with Dask's own progress bar")
            from . import _lazy

            result: Any = _lazy.restore(self._holder.choice, stack, sequence, options)
        else:
            _frames.result_shape(stack.shape, options)
            count, progress = math.prod(stack.shape[:-3]), as_callback(keywords.get("progress"))
            measures = _frames.measure(self._holder, _frames.measured_frames(stack), count, options)
            result = _frames.restore(self._holder, stack, sequence, measures, options, progress)
        return (result if axes.has_samples else result[..., 0]).transpose(axes.way_back)

    def _file(self, input: Path, output: Path, options: Options, keywords: FileKeywords) -> Summary:
        if not os.path.exists(input):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(input))
        progress = as_callback(keywords.get("progress"))
        with self._holder.engine() as engine:
            found = engine.restore_file(input, output, options, progress)
        pass_on_warnings(found)
        progress(1.0)
        return Summary(**found)


class Denoiser(Jobs):
    """A model on a device of your choice, until you close it. Threads may share it, and take turns.

    `model` is "photo", "fast", "best" or a model file. `device` is "auto", "cpu", "cuda[:N]", "vulkan[:N]"
    or "metal". `threads` limits the CPU threads, and `max_memory` the bytes of working memory.

    >>> import d4r, numpy as np
    >>> with d4r.Denoiser(model="fast", device="cpu") as denoiser:
    ...     denoiser.device, denoiser.upscale(np.zeros((8, 12), np.uint8), 3).shape
    ('cpu', (24, 36))
    """

    def __init__(
        self,
        model: Path = "photo",
        device: str = "auto",
        *,
        threads: int | None = None,
        max_memory: int | None = None,
    ) -> None:
        super().__init__(Holder(Choice(model, device, threads, max_memory)))

    @property
    def device(self) -> str:
        """The one in use. Asking opens it."""
        with self._holder.engine() as engine:
            return engine.device()

    def close(self) -> None:
        """Frees the device and the threads. A later call opens them again."""
        self._holder.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the choice travels to another process."""
        return _with_choice, (self._holder.choice,)


def _with_choice(choice: Choice) -> Denoiser:
    return Denoiser(choice.model, choice.device, threads=choice.threads, max_memory=choice.max_memory)
