"""What each script that `Sandbox::python` runs begins with."""

import os
import subprocess

import numpy as np


def at(name):
    return os.path.join(os.environ["INPUTS"], name)


def d4r(line, status=0, command="denoise"):
    words = [at(word[1:]) if word.startswith("@") else word for word in line.split()]
    run = subprocess.run(
        [os.environ["D4R"], command, *words, "--device=cpu", "--model=fast", "--quiet", "--overwrite"],
        capture_output=True,
        text=True,
    )
    assert run.returncode == status, (line, run.stderr)
    return run.stderr


def scene(*frames):
    """Waves between 0.25 and 0.75 that move from frame to frame, without and with noise."""
    *times, y, x = np.indices((*frames, 48, 64))
    clean = 0.5 + 0.25 * np.sin(x / 9 + sum(times)) * np.cos(y / 7)
    return clean, clean + np.random.default_rng(0).normal(0, 0.04, clean.shape)


def gain(clean, noisy, result):
    """The fall in error, in dB."""
    errors = [np.mean((np.float64(each) - clean) ** 2) for each in (noisy, result)]
    return 10 * np.log10(errors[0] / errors[1])
