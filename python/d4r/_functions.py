"""The jobs as plain functions. Calls with the same model and device share one engine, which stays open."""

from typing import Unpack

from ._denoiser import Array, Denoiser, Jobs, Summary
from ._engine import Choice, Path, RestorationWarning, shared
from ._options import ArrayKeywords, FileKeywords, Look

__all__ = ["Denoiser", "RestorationWarning", "Summary"]


def _jobs(model: Path, device: str) -> Jobs:
    return Jobs(shared(Choice(model, device)))


def denoise(
    array: Array,
    *,
    sigma: float | None = None,
    model: Path = "photo",
    device: str = "auto",
    **keywords: Unpack[ArrayKeywords],
) -> Array:
    """Gives a cleaner array of the same shape and type. A Dask array gives a lazy one.

    `sigma` is the noise's deviation with white at 255; without it, the noise is estimated. `model` and
    `device` are as for `Denoiser`. The other keywords are those of every job:

    - `axes` has one of tifffile's letters for each axis: Y and X, S for grey or RGB with or without alpha,
      and any other for frames. Only "YX", and "YXS" with 3 or 4 samples, need none.
    - `neighbours=True` lets the nearest frames along T, or else Z, help to clean each frame.
    - `strength`, `luma` and `chroma` say how much of the change is applied, from 0 to 1.
    - `crop` is the left, top, width and height of the part that is wanted.
    - `range="full"` does not fit a narrow range of levels to the network.
    - `transfer` is "display" or "linear". Without it, floats are taken for linear.
    - `max_pixels` limits a frame; 500 million by default.
    - `progress` is a tqdm, or is called with shares from 0 to 1. If it raises, the work stops.

    >>> import d4r, numpy as np
    >>> stack = np.random.default_rng(0).poisson(200, (3, 2, 32, 32)).astype(np.uint16)
    >>> clean = d4r.denoise(stack, axes="TCYX", model="fast")
    >>> clean.shape, clean.dtype.name, round(clean.mean())
    ((3, 2, 32, 32), 'uint16', 200)
    """
    return _jobs(model, device).denoise(array, sigma=sigma, **keywords)


def upscale(
    array: Array,
    scale: float = 2,
    *,
    look: Look | None = None,
    model: Path = "photo",
    device: str = "auto",
    **keywords: Unpack[ArrayKeywords],
) -> Array:
    """Enlarges Y and X by a `scale` from 1 to 4. The other keywords are those of `denoise`.

    The `look` "sharp" draws plausible detail, and "faithful" makes nothing up. Without it, stacks and narrow
    ranges of levels are faithful, and other pictures sharp.

    >>> import d4r, numpy as np
    >>> d4r.upscale(np.zeros((20, 30, 3), np.uint8), 1.5, look="faithful").shape
    (30, 45, 3)
    """
    return _jobs(model, device).upscale(array, scale, look=look, **keywords)


def deblur(
    array: Array,
    *,
    blur: int | None = None,
    model: Path = "photo",
    device: str = "auto",
    **keywords: Unpack[ArrayKeywords],
) -> Array:
    """Undoes shake and missed focus. The other keywords are those of `denoise`.

    `blur` is its length in pixels; without it, that is measured in each frame.

    >>> import d4r, numpy as np
    >>> d4r.deblur(np.zeros((20, 30), np.float32), blur=10).dtype.name
    'float32'
    """
    return _jobs(model, device).deblur(array, blur=blur, **keywords)


def denoise_file(
    input: Path,
    output: Path,
    *,
    sigma: float | None = None,
    model: Path = "photo",
    device: str = "auto",
    **keywords: Unpack[FileKeywords],
) -> Summary:
    """Does what `d4r denoise IN OUT --overwrite` does, so it never replaces a camera's original.

    The keywords are `denoise`'s but `axes`. `format`, `depth`, `quality` and `strip` choose the output,
    and `exposure` and `white_balance` correct a RAW file. A video takes `encoder`, `video_quality`, and
    `start` and `duration` in seconds.

    >>> import d4r, pathlib
    >>> _ = pathlib.Path("grey.pgm").write_bytes(b"P5 16 8 255 " + bytes(128))
    >>> d4r.denoise_file("grey.pgm", "clean.png").width
    16
    """
    return _jobs(model, device).denoise_file(input, output, sigma=sigma, **keywords)


def upscale_file(
    input: Path,
    output: Path,
    scale: float = 2,
    *,
    look: Look | None = None,
    model: Path = "photo",
    device: str = "auto",
    **keywords: Unpack[FileKeywords],
) -> Summary:
    """`upscale` for a file, with the keywords of `denoise_file`."""
    return _jobs(model, device).upscale_file(input, output, scale, look=look, **keywords)


def deblur_file(
    input: Path,
    output: Path,
    *,
    blur: int | None = None,
    model: Path = "photo",
    device: str = "auto",
    **keywords: Unpack[FileKeywords],
) -> Summary:
    """`deblur` for a file, with the keywords of `denoise_file`."""
    return _jobs(model, device).deblur_file(input, output, blur=blur, **keywords)
