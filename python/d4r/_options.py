"""The keywords of each function. They are the command's flags."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypedDict

Job = Literal["denoise", "upscale", "deblur"]
Look = Literal["sharp", "faithful"]
Crop = tuple[int, int, int, int]
Balance = float | tuple[float, float, float]


class Bar(Protocol):
    """What is used of a tqdm."""

    n: Any
    total: Any

    def update(self, n: Any) -> object: ...


Progress = Callable[[float], object] | Bar | None


class _Treatment(TypedDict, total=False):
    neighbours: bool | None
    strength: float
    luma: float
    chroma: float
    crop: Crop | None
    range: Literal["auto", "full"]
    transfer: Literal["auto", "display", "linear"]
    max_pixels: int | None
    progress: Progress


class ArrayKeywords(_Treatment, total=False):
    axes: str | None


class FileKeywords(_Treatment, total=False):
    exposure: float
    white_balance: Balance | None
    format: str | None
    depth: Literal[8, 16, 32] | None
    quality: int | None
    strip: bool
    encoder: str | None
    video_quality: int | None
    start: float | None
    duration: float | None


@dataclass(frozen=True)
class Options:
    job: Job
    sigma: float | None = None
    scale: float = 1
    look: Look | None = None
    blur: int | None = None
    neighbours: bool | None = None
    strength: float = 1
    luma: float = 1
    chroma: float = 1
    crop: Crop | None = None
    range: str = "auto"
    transfer: str = "auto"
    max_pixels: int | None = None
    exposure: float = 0
    white_balance: Balance | None = None
    format: str | None = None
    depth: int | None = None
    quality: int | None = None
    strip: bool = False
    encoder: str | None = None
    video_quality: int | None = None
    start: float | None = None
    duration: float | None = None


def options_of(job: Job, keywords: Mapping[str, Any], kind: type, **own: Any) -> Options:
    """`kind` lists the keywords that the function takes, and `own` are those of its job."""
    if unknown := sorted(keywords.keys() - kind.__annotations__.keys()):
        raise TypeError(f"{job}() got an unexpected keyword argument {unknown[0]!r}")
    return Options(job, **own, **{name: keywords[name] for name in keywords.keys() - {"axes", "progress"}})


def as_callback(progress: Progress) -> Callable[[float], object]:
    if progress is None:
        return lambda _: None
    if callable(progress):
        return progress
    progress.total = progress.total or 100
    return lambda share: progress.update(round(share * progress.total) - progress.n)
