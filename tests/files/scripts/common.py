"""What the tests' scripts share. Each runs in an empty folder, and fails by an assertion."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

TESTS = Path(__file__).parents[2]


def at(word):
    """`@name` is one of the test inputs, and `%name` one of the faults."""
    folder = {"@": "inputs", "%": "faults"}.get(word[0])
    return str(TESTS / folder / word[1:]) if folder else word


def d4r(line, status=0, command="denoise"):
    """Gives the warnings."""
    options = ["--device=cpu", "--model=fast", "--quiet", "--overwrite"]
    words = [os.environ["D4R"], command, *map(at, line.split()), *options]
    run = subprocess.run(words, capture_output=True, text=True)
    assert run.returncode == status, (line, run.stderr)
    return run.stderr


def tags(name):
    run = subprocess.run(["exiftool", "-j", "-n", "-b", at(name)], capture_output=True)
    return json.loads(run.stdout)[0]


def set_tags(name, *assignments):
    subprocess.run(["exiftool", "-q", "-overwrite_original", *assignments, name], check=True)


def scene(*frames):
    """Waves between 0.25 and 0.75 that move from frame to frame, without and with noise."""
    *times, y, x = np.indices((*frames, 48, 64))
    clean = 0.5 + 0.25 * np.sin(x / 9 + sum(times)) * np.cos(y / 7)
    return clean, clean + np.random.default_rng(0).normal(0, 0.04, clean.shape)


def error(result, clean):
    return np.sqrt(np.mean((np.float64(result) - clean) ** 2))


def gain(clean, noisy, result):
    """The fall in error, in dB."""
    return 20 * np.log10(error(noisy, clean) / error(result, clean))
