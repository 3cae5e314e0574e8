"""Opens an engine at its first use, and keeps threads and forked processes from sharing it wrongly."""

import os
import sys
import threading
import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from . import _native

Path = str | os.PathLike[str]


class RestorationWarning(UserWarning):
    """Something had to be repaired, or could not be kept."""


def pass_on_warnings(found: dict[str, Any]) -> None:
    # They name the caller's line.
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for message in found.pop("warnings"):
        warnings.warn(message, RestorationWarning, stacklevel=level)


@dataclass(frozen=True)
class Choice:
    model: Path = "photo"
    device: str = "auto"
    threads: int | None = None
    max_memory: int | None = None


class Holder:
    def __init__(self, choice: Choice) -> None:
        self.choice = choice
        self._engine: _native.Engine | None = None
        # So that a call from a progress callback raises, where it would otherwise wait for ever.
        self._lock = threading.RLock()
        _holders.add(self)

    @contextmanager
    def engine(self) -> Iterator[_native.Engine]:
        with self._lock:
            if self._engine is None:
                self._engine = _process.open(self.choice)
            yield self._engine

    def close(self) -> None:
        with self._lock:
            self._engine = None

    def forget_after_fork(self) -> None:
        """The engine's threads are gone, so it can neither work nor be closed."""
        self._lock = threading.RLock()
        if self._engine is not None:
            import ctypes

            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._engine))
            self._engine = None


class _Process:
    """A GPU's driver does not survive a fork, even if it was only asked what there is."""

    has_asked_drivers = False
    has_gpu = False
    is_drivers_child = False

    def open(self, choice: Choice) -> _native.Engine:
        device = choice.device
        if self.is_drivers_child and device != "cpu":
            if self.has_gpu or device != "auto":
                raise RuntimeError(
                    "this process was forked after d4r had opened a GPU's driver: "
                    "start processes with multiprocessing's 'spawn' method, or give device='cpu'"
                )
            device = "cpu"
        self.has_asked_drivers |= device != "cpu"
        engine = _native.Engine(choice.model, device, choice.threads, choice.max_memory)
        self.has_gpu |= engine.device() != "cpu"
        return engine


def shared(choice: Choice) -> Holder:
    """One for all callers in a process. A model file that has changed gets a new one."""
    stamp = os.stat(choice.model).st_mtime_ns if os.path.isfile(choice.model) else 0
    key = (choice, os.path.abspath(choice.model) if stamp else "")
    known, holder = _shared.setdefault(key, (stamp, Holder(choice)))
    if known != stamp:
        holder = Holder(choice)
        _shared[key] = (stamp, holder)
    return holder


def _after_fork() -> None:
    _process.is_drivers_child = _process.has_asked_drivers
    for holder in _holders:
        holder.forget_after_fork()


_process = _Process()
_holders: weakref.WeakSet[Holder] = weakref.WeakSet()
_shared: dict[tuple[Choice, str], tuple[int, Holder]] = {}
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
