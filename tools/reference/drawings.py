"""Text and line drawings, which the photos lack."""

import random
import string

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

Colour = tuple[int, int, int]


def colour(dice: random.Random) -> Colour:
    return dice.randrange(256), dice.randrange(256), dice.randrange(256)


def text(dice: random.Random, side: int, paper: Colour, ink: Colour) -> Image.Image:
    page, top = Image.new("RGB", (side, side), paper), 0
    pen = ImageDraw.Draw(page)
    pen.fontmode = dice.choice("LLL1")  # one page in four has no anti-aliasing
    letters = string.ascii_lowercase * 3 + string.ascii_uppercase + string.digits + ".,:" + " " * 20
    while top < side:
        size = round(9 * 8 ** (dice.random() ** 2))
        line = "".join(dice.choices(letters, k=2 * side // size))
        pen.text(
            (0, top), line, ink, ImageFont.load_default(size), stroke_width=size // dice.choice([20, 99])
        )
        top += round(size * dice.uniform(1.05, 1.8))
    return page


def lines(dice: random.Random, side: int, paper: Colour, ink: Colour) -> Image.Image:
    """Strokes, hatching and filled shapes. Drawn larger and shrunk, their edges are smooth."""
    scale = dice.choice([1, 3, 3])
    size = side * scale
    page = Image.new("RGB", (size, size), paper)
    pen, filled_share = ImageDraw.Draw(page), dice.choice([0, 0.3, 0.9])
    for _ in range(dice.randrange(40, 160)):
        x, y = (dice.uniform(-0.1, 1) * size for _ in range(2))
        box = x, y, x + size * dice.uniform(0.1, 0.6) ** 2, y + size * dice.uniform(0.1, 0.6) ** 2
        width = dice.choice([1, 1, 2, 3]) * scale
        if dice.random() < filled_share:
            dice.choice([pen.rectangle, pen.ellipse])(box, colour(dice), dice.choice([None, ink]), width)
        elif dice.random() < 0.5:
            pen.arc(box, dice.uniform(0, 360), dice.uniform(0, 360), ink, width)
        else:
            gap = width * dice.uniform(2.5, 6)
            for stroke in range(dice.choice([1, 1, 8])):
                pen.line((x + stroke * gap, box[3], box[2] + stroke * gap, y), ink, width)
    return page.resize((side, side), Image.Resampling.BOX)


def drawings(count: int, side: int, seed: int = 0) -> Tensor:
    """[picture, y, x, RGB] bytes. Text and lines take turns, two black on white and then two in colour."""
    dice, pages = random.Random(seed), []
    for index in range(count):
        paper, ink = ((255, 255, 255), (0, 0, 0)) if index % 4 < 2 else (colour(dice), colour(dice))
        pages.append(np.asarray((text, lines)[index % 2](dice, side, paper, ink)))
    return torch.from_numpy(np.stack(pages))
