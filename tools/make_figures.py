"""Makes the before-and-after pictures in docs/images.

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


def side_by_side(pictures: dict[str, Path], corner: tuple[int, int], name: str, zoom: int = 1) -> None:
    """The same part of each picture, under its label, two to a row."""
    sheet = Image.new("RGB", (2 * WIDTH + GAP, len(pictures) // 2 * (HEIGHT + GAP) - GAP), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    x, y = corner
    for index, (label, path) in enumerate(pictures.items()):
        left, top = index % 2 * (WIDTH + GAP), index // 2 * (HEIGHT + GAP)
        part = Image.open(path).crop((x, y, x + WIDTH // zoom, y + HEIGHT // zoom))
        sheet.paste(part.resize((WIDTH, HEIGHT), Image.Resampling.NEAREST), (left, top))
        draw.rectangle((left, top, left + font.getlength(label) + 12, top + 24), "black")
        draw.text((left + 6, top + 3), label, "white", font)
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
                    [args.d4r, command, source, result, f"--strength={strength}", "--overwrite", *options],
                    check=True,
                )
            return results

        sample = REPOSITORY / "samples/coffee.png"
        side_by_side(both_ends("denoise", sample, "noisy"), (80, 5), "denoise.jpg")

        tiers = {tier: folder / f"{tier}.png" for tier in ("fast", "photo", "best")}
        for tier, result in tiers.items():
            subprocess.run([args.d4r, "denoise", sample, result, f"--model={tier}"], check=True)
        side_by_side({"noisy": sample} | tiers, (290, 190), "models.jpg", zoom=2)

        shot = folder / "cat.dng"
        scene = np.asarray(Image.open(args.photos / "chelsea.png"))[:, :450] / 255
        # The photo has had a camera's tone curve already, and developing adds up to two stops.
        shoot(shot, to_display(to_linear(scene) / 2.5), "Bayer", ELECTRONS["ISO 6400"], under=0)
        side_by_side(both_ends("denoise", shot, "RAW, noise left in"), (5, 0), "raw.jpg")

        small = folder / "astronaut.jpg"
        Image.open(args.photos / "astronaut.png").save(small, quality=60)
        side_by_side(both_ends("upscale", small, "plain enlargement", "--scale=3"), (500, 230), "upscale.jpg")

        shaken, cat = folder / "shaken.jpg", to_linear(scene)
        stroke = [np.roll(cat, (step * step // 12 - 1, step), (0, 1)) for step in range(-6, 7)]
        Image.fromarray((255 * to_display(np.mean(stroke, 0))).round().astype(np.uint8)).save(
            shaken, quality=92
        )
        side_by_side(both_ends("deblur", shaken, "simulated shake"), (5, 0), "deblur.jpg")


if __name__ == "__main__":
    main()
