"""Threads, signals and forks."""

import io
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import d4r
import numpy as np
import pytest
from d4r import _engine
from numpy.testing import assert_array_equal
from tqdm import tqdm

on_unix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork and no such signal")
#: Takes long enough for progress to be told from within.
LARGE = np.zeros((3000, 3000), np.uint8)


def test_importing_starts_nothing():
    script = (
        "import sys, d4r; assert 'numpy' not in sys.modules; d4r.denoise; assert not d4r._engine._holders"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_progress_rises_to_one(cells, fast):
    shares, bar = [], tqdm(file=io.StringIO())
    d4r.denoise(cells, axes="TCYX", progress=shares.append, **fast)
    assert shares == sorted(shares) and shares[-1] == 1 and len(shares) >= 10
    d4r.denoise(cells, axes="TCYX", progress=bar, **fast)
    assert bar.n == bar.total == 100


def test_an_exception_in_the_callback_stops_the_work_and_leaves_no_file(fast):
    Path("large.pgm").write_bytes(b"P5 3000 3000 255 " + LARGE.tobytes())
    with pytest.raises(ZeroDivisionError):
        d4r.denoise_file("large.pgm", "out.png", progress=lambda _: 1 / 0, **fast)
    assert not list(Path().glob("*.p[an]*"))
    assert d4r.denoise(LARGE[:8, :8], **fast).shape == (8, 8)


@on_unix
def test_another_thread_runs_meanwhile_and_ctrl_c_stops_the_work(fast):
    # A built-in function runs no Python, so only the module can let the other thread in, or see the signal.
    shares = []

    def interrupt():
        while not shares:
            threading.Event().wait(0.001)
        os.kill(os.getpid(), signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with d4r.Denoiser(**fast)._holder.engine() as engine, pytest.raises(KeyboardInterrupt):
        threading.Thread(target=interrupt, daemon=True).start()
        frame = LARGE[..., None]
        engine.restore_frame(
            (frame, "uint8"), [], frame.copy(), None, d4r._options.Options("denoise"), shares.append
        )
    signal.signal(signal.SIGINT, before)
    assert shares[-1] < 1


def test_a_call_from_the_callback_raises(fast):
    with pytest.raises(RuntimeError, match="borrowed"):
        d4r.denoise(LARGE, progress=lambda _: d4r.denoise(LARGE[:8, :8], **fast), **fast)


def test_threads_share_the_functions(cells, fast):
    frames = list(cells.reshape(-1, 40, 48))
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda frame: d4r.denoise(frame, **fast), frames))
    assert_array_equal(together, [d4r.denoise(frame, **fast) for frame in frames])


def in_a_fork(function, *arguments, **keywords):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments, **keywords).result()


@on_unix
def test_a_fork_works_on_the_cpu_even_while_a_thread_is_at_work(cells, fast):
    expected = d4r.denoise(cells, axes="TCYX", **fast)
    results = []

    def fork_once(_):
        if not results:
            results.append(in_a_fork(d4r.denoise, cells, axes="TCYX", **fast))

    d4r.denoise(LARGE[:1000], progress=fork_once, **fast)
    assert_array_equal(results[0], expected)


@on_unix
def test_a_fork_refuses_its_parents_gpu(cells, monkeypatch, fast):
    monkeypatch.setattr(_engine._process, "has_asked_drivers", True)
    monkeypatch.setattr(_engine._process, "has_gpu", True)
    with pytest.raises(RuntimeError, match="'spawn'"):
        in_a_fork(d4r.denoise, cells[0, 0])
    assert in_a_fork(d4r.denoise, cells[0, 0], **fast).shape == (40, 48)


def test_a_denoiser_works_again_after_closing_and_pickling(cells, fast):
    with d4r.Denoiser(**fast, threads=1) as denoiser:
        expected = denoiser.denoise(cells[0, 0])
    for again in [denoiser, pickle.loads(pickle.dumps(denoiser))]:
        assert_array_equal(again.denoise(cells[0, 0]), expected)
