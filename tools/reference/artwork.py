"""Makes tiles of clip art, lettering and screenshots from unpacked Debian packages. Needs rsvg-convert.

The model card lists the packages.
"""

import argparse
import io
import random
import string
import subprocess
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from .drawings import Colour, colour
from .tiles import SIDE

SUBJECTS = ("animals", "buildings", "food", "people", "plants", "recreation", "tools", "transportation")
LARGEST_SVG = 300_000  # bytes; larger ones are mostly traced photos
KANA_AND_KANJI = [*map(chr, range(0x3041, 0x3097)), *map(chr, range(0x4E00, 0x5E00, 8))]


def paper_and_ink(dice: random.Random) -> tuple[Colour, Colour]:
    dark, light = dice.randrange(60), 255 - dice.choice([0, dice.randrange(70)])
    paper, ink = dice.choice([(light, dark), (light, dark), (dark, light)])
    if dice.random() < 0.6:
        return (paper,) * 3, (ink,) * 3
    return dice.choice([(colour(dice), (ink,) * 3), ((paper,) * 3, colour(dice))])


def collage(dice: random.Random, piece: Callable[[], Image.Image]) -> Image.Image:
    """A piece on each quarter."""
    page = Image.new("RGB", (SIDE, SIDE), dice.choice([(255, 255, 255), colour(dice)]))
    for x, y in dice.sample([(1, 1), (1, 3), (3, 1), (3, 3)], 4):
        part = piece().convert("RGBA")
        page.paste(part, (x * SIDE // 4 - part.width // 2, y * SIDE // 4 - part.height // 2), part)
    return page


def clip_art(dice: random.Random, files: list[Path]) -> Image.Image:
    while True:
        side = str(dice.randrange(300, 640))
        done = subprocess.run(
            ["rsvg-convert", "-a", "-w", side, "-h", side, dice.choice(files)], capture_output=True
        )
        if done.returncode == 0:  # some of the files are malformed
            return Image.open(io.BytesIO(done.stdout))


def lettering(dice: random.Random, fonts: list[Path], words: list[str]) -> Image.Image:
    paper, ink = paper_and_ink(dice)
    page, top = Image.new("RGB", (SIDE, SIDE), paper), -8
    while top < SIDE:
        size, path = round(dice.uniform(18, 46) * dice.choice([1, 1, 1, 2])), dice.choice(fonts)
        font = ImageFont.truetype(path, size)
        for _ in range(dice.randrange(1, 4)):
            codes = ["".join(dice.choices(string.ascii_uppercase + string.digits * 3, k=5)) for _ in range(4)]
            line = " ".join(dice.sample([*dice.choices(words, k=12), *codes], 12))
            line = dice.choice([line, line, line.title(), line.upper()])
            if "ipa" in path.name:
                line = "".join(dice.choices(KANA_AND_KANJI, k=30))
            ImageDraw.Draw(page).text((-dice.randrange(size), top), line, ink, font)
            top += round(size * dice.uniform(1.05, 1.5))
    return page


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.reference.artwork", description=__doc__)
    parser.add_argument("root", type=Path, help="where the packages were unpacked, with `dpkg -x`")
    parser.add_argument("out", type=Path, help="the drawn folder")
    args = parser.parse_args()
    share, dice = args.root / "usr/share", random.Random(0)
    svgs = [path for name in SUBJECTS for path in sorted(share.glob(f"openclipart/svg/{name}/**/*.svg"))]
    svgs = [path for path in svgs if path.is_file() and path.stat().st_size < LARGEST_SVG]
    svgs = [path for path in svgs if "cards" not in path.parts]  # hundreds that look alike
    fonts = [path for path in sorted(share.glob("fonts/**/*.[ot]tf")) if "Initials" not in path.name]
    fonts = [path for path in fonts if not path.is_symlink()]
    screens = sorted(share.glob("help/C/gnome-help/figures/shell-*.png"))
    sprites = sorted(share.glob("games/renpy/the_question/game/images/sylvie*.png"))
    dictionary = share / "dict/american-english"
    if not (svgs and fonts and screens and sprites and dictionary.is_file()):
        parser.error(f"{args.root} lacks one of the packages")
    words = [word for word in dictionary.read_text().split() if word.isascii() and word.isalpha()]

    def sprite() -> Image.Image:
        whole = Image.open(dice.choice(sprites))
        return whole.crop((0, 0, whole.width, dice.randrange(300, 600))).rotate(
            dice.uniform(-20, 20), Image.Resampling.BICUBIC
        )

    kinds: list[tuple[str, int, Callable[[], Image.Image]]] = [
        ("art", 170, lambda: collage(dice, lambda: clip_art(dice, svgs))),
        ("text", 80, lambda: lettering(dice, fonts, words)),
        ("screen", 12, lambda: collage(dice, lambda: Image.open(dice.choice(screens)))),
        ("sprite", 10, lambda: collage(dice, sprite)),
    ]
    args.out.mkdir(exist_ok=True)
    for name, count, draw in kinds:
        for index in range(count):
            draw().save(args.out / f"{name}-{index:03}.webp", lossless=True, method=1)


if __name__ == "__main__":
    main()
