from collections.abc import Callable, Iterable
from os import PathLike
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from ._options import Options

__version__: str
GUIDES: int
_Frame = tuple[NDArray[np.uint8], str]
_Path = str | PathLike[str]

@final
class Engine:
    def __init__(self, model: _Path, device: str, threads: int | None, max_memory: int | None) -> None: ...
    def device(self) -> str: ...
    def measure_stack(self, frames: Iterable[_Frame], count: int, options: Options) -> bytes: ...
    def restore_frame(
        self,
        frame: _Frame,
        neighbours: list[_Frame],
        result: NDArray[np.uint8],
        measures: bytes | None,
        options: Options,
        progress: Callable[[float], object],
    ) -> dict[str, Any]: ...
    def restore_file(
        self, input: _Path, output: _Path, options: Options, progress: Callable[[float], object]
    ) -> dict[str, Any]: ...

def run_command_line(words: list[str]) -> int: ...
def result_size(size: tuple[int, int], options: Options) -> list[int]: ...
def measured_frames(count: int) -> list[int]: ...
def sequence_axis(axes: list[tuple[str, int]]) -> int | None: ...
def neighbours(step: int, length: int) -> list[int]: ...
def gpus() -> list[str]: ...
