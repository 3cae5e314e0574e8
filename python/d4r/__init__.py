"""Neural denoising, upscaling and deblurring of arrays and files.

>>> import d4r, numpy as np
>>> noisy = np.random.default_rng(0).normal(1000, 50, (64, 64)).astype(np.uint16)
>>> bool(d4r.denoise(noisy).std() < noisy.std() / 2)
True
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._native import __version__

__all__ = [
    "Denoiser",
    "RestorationWarning",
    "Summary",
    "__version__",
    "deblur",
    "deblur_file",
    "denoise",
    "denoise_file",
    "upscale",
    "upscale_file",
]

if TYPE_CHECKING:
    from ._functions import (
        Denoiser,
        RestorationWarning,
        Summary,
        deblur,
        deblur_file,
        denoise,
        denoise_file,
        upscale,
        upscale_file,
    )
else:
    # The d4r command lives in this package too, and should not wait for NumPy.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'd4r' has no attribute {name!r}")
        return getattr(import_module("._functions", __name__), name)

    def __dir__() -> list[str]:
        return __all__
