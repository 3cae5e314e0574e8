"""Makes the README's three before-and-after pictures in docs/images.

    python -m tools.make_figures target/release/d4r PHOTOS

PHOTOS is the folder skimage/data of scikit-image's wheel, for astronaut.png and chelsea.png.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .raw.scores import ELECTRONS, shoot, to_display, to_linear

REPOSITORY = Path(__file__).parent.parent
WIDTH, HEIGHT, GAP = 440, 300, 4


def side_by_side(pictures: dict[str, Path], corner: tuple[int, int], name: str) -> None:
    """The same part of each picture, under its label."""
    sheet = Image.new("RGB", (2 * WIDTH + GAP, HEIGHT), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    x, y = corner
    for left, (label, path) in zip((0, WIDTH + GAP), pictures.items(), strict=True):
        part = Image.open(path).crop((x, y, x + WIDTH, y + HEIGHT))
        sheet.paste(part, (left, 0))
        draw.rectangle((left, 0, left + font.getlength(label) + 12, 24), "black")
        draw.text((left + 6, 3), label, "white", font)
    sheet.save(REPOSITORY / "docs/images" / name, quality=93, subsampling=0, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("d4r", help="the program")
    parser.add_argument("photos", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def both_ends(command: str, source: Path, before: str, *options: str) -> dict[str, Path]:
            results = {before: folder / "0.png", f"d4r {command}": folder / "1.png"}
            for strength, result in enumerate(results.values()):
                subprocess.run(
                    [args.d4r, command, source, result, f"--strength={strength}", *options], check=True
                )
            return results

        side_by_side(both_ends("denoise", REPOSITORY / "samples/coffee.png", "noisy"), (80, 5), "denoise.jpg")

        shot = folder / "cat.dng"
        scene = np.asarray(Image.open(args.photos / "chelsea.png"))[:, :450] / 255
        # The photo has had a camera's tone curve already, and developing adds up to two stops.
        shoot(shot, to_display(to_linear(scene) / 2.5), "Bayer", ELECTRONS["ISO 6400"], under=0)
        side_by_side(both_ends("denoise", shot, "RAW, noise left in"), (5, 0), "raw.jpg")

        small = folder / "astronaut.jpg"
        Image.open(args.photos / "astronaut.png").save(small, quality=60)
        side_by_side(both_ends("upscale", small, "Catmull-Rom", "--scale=3"), (500, 230), "upscale.jpg")


if __name__ == "__main__":
    main()
