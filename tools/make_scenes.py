"""Write small drawn pictures whose range or content is hard for a network into a folder.

    pip install numpy pillow tifffile
    python tools/make_scenes.py tests/scenes

Where a result is judged by its error, the picture without noise is in clean/ under the same name.
tests/files/scenes.rs says what a right result is.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image

Floats = NDArray[np.float64]

WIDTH, HEIGHT = 96, 64
ROW, COLUMN = np.mgrid[:HEIGHT, :WIDTH]


def scene() -> Floats:
    """Gradients, a disc, a square and a fence, display-encoded."""
    x, y = COLUMN / WIDTH, ROW / HEIGHT
    picture = np.stack([0.25 + 0.4 * x, 0.3 + 0.35 * y, 0.7 - 0.4 * x], axis=-1)
    picture[(1.5 * (x - 0.7)) ** 2 + (y - 0.35) ** 2 < 0.05] = (0.85, 0.75, 0.3)
    picture[(abs(x - 0.22) < 0.12) & (abs(y - 0.3) < 0.17)] = (0.75, 0.15, 0.12)
    picture[(y > 0.7) & (y < 0.9) & (COLUMN // 8 % 2 == 0)] = (0.12, 0.25, 0.15)
    return picture


def linear(display: Floats) -> Floats:
    return np.where(display <= 0.04045, display / 12.92, ((display.clip(0) + 0.055) / 1.055) ** 2.4)


def noisy(clean: Floats, deviation: float) -> Floats:
    return clean + np.random.default_rng(1).normal(0, deviation, clean.shape)


def rendered(clean: Floats) -> Floats:
    """Noise in proportion to the light, as a path tracer leaves it."""
    return clean * np.random.default_rng(2).gamma(16, 1 / 16, (HEIGHT, WIDTH, 1))


def as_rgb(grey: Floats) -> Floats:
    return np.stack([grey] * 3, axis=-1)


def pairs() -> dict[str, tuple[Floats, Floats, type[Any]]]:
    """Each TIFF's noisy and clean values, with white at 1, and its kind of sample."""
    grey, light = scene().mean(axis=-1), linear(scene())
    sky = as_rgb(0.02 + 0.002 * np.exp(-((COLUMN - 45) ** 2 + (ROW - 30) ** 2) / 400))
    room = light * 0.2
    room[:20] *= 10_000

    def counts(black: int, span: int) -> tuple[Floats, Floats, type[Any]]:
        return (black + span * noisy(grey, 0.05)) / 65535, (black + span * grey) / 65535, np.uint16

    return {
        "range_12_bits.tif": counts(0, 4095),
        "range_thermal.tif": counts(30000, 600),
        "range_sky_stack.tif": (noisy(sky, 7e-5), sky, np.uint16),
        "range_dim_float.tif": (linear(noisy(scene(), 0.05)) / 1000, light / 1000, np.float32),
        "room_with_window.tif": (rendered(room), room, np.float32),
        "render_darkens.tif": (rendered(light), light, np.float32),
    }


def others() -> dict[str, Floats]:
    """Each PNG's values."""
    grey = scene().mean(axis=-1)
    screen = np.sin(1.3 * COLUMN + 0.9 * ROW) * np.sin(0.9 * COLUMN - 1.3 * ROW) / 2 + 0.5
    spotted = noisy(scene(), 0.02)
    spotted[5::16, 7::16] = 1
    return {
        "grey_as_rgb.png": as_rgb(noisy(grey, 0.06)),
        "halftone.png": as_rgb(noisy(0.05 + 0.9 * (screen < grey), 0.04)),
        "checkerboard.png": as_rgb((ROW + COLUMN) % 2 * 1.0),
        "hot_pixels.png": spotted,
    }


def write_tiff(path: Path, values: Floats, kind: type[Any]) -> None:
    samples = np.rint(values * 65535) if kind is np.uint16 else values
    photometric = "rgb" if values.ndim == 3 else "minisblack"
    tifffile.imwrite(path, samples.astype(kind), photometric=photometric, metadata=None, compression="zlib")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    (folder / "clean").mkdir(parents=True, exist_ok=True)
    for name, (values, clean, kind) in pairs().items():
        write_tiff(folder / name, values, kind)
        write_tiff(folder / "clean" / name, clean, np.float32)
    for name, values in others().items():
        Image.fromarray(np.rint(values * 255).clip(0, 255).astype(np.uint8)).save(folder / name)


if __name__ == "__main__":
    main()
