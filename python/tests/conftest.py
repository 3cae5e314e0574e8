import subprocess
import sys

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


@pytest.fixture
def fast():
    return {"model": "fast", "device": "cpu"}


@pytest.fixture
def command():
    def run(line, status=0):
        done = subprocess.run([sys.executable, "-m", "d4r", *line.split()], capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def scene():
    """A noisy ramp with a step in it, from about 0.2 to 0.7."""

    def draw(*shape):
        y, x = np.mgrid[: shape[-2], : shape[-1]]
        clean = 0.2 + 0.3 * y / shape[-2] + 0.2 * (x > shape[-1] // 2)
        return clean + np.random.default_rng(0).normal(0, 0.03, shape)

    return draw


@pytest.fixture
def cells(scene):
    """TCYX, with a dim channel and a bright one."""
    return (scene(5, 2, 40, 48) * np.array([300, 30000])[:, None, None] + 100).astype(np.uint16)
