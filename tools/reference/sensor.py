"""The simulated camera, from its physics: photons on a mosaic, and a developer that renders them."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from .imaging import (
    Pair,
    blur,
    change_some,
    change_some_pairs,
    choose,
    clipping_lift,
    constant,
    either,
    log_uniform,
    mix,
    ramp,
    sharpen,
    to_rgb,
    to_ycc,
    uniform,
)

Pattern = tuple[tuple[int, ...], ...]  # each photosite's colour, as an index of RGB

BAYER = ((0, 1), (1, 2))
X_TRANS = tuple(
    tuple("RGB".index(site) for site in row)
    for row in ("GGRGGB", "GGBGGR", "BRGRBG", "GGBGGR", "GGRGGB", "RBGBRG")
)
TYPICAL_MATRIX = ((0.0, 0.6, 0.1), (0.2, 0.0, 0.4), (0.0, 0.6, 0.0))  # what a colour matrix takes away


def to_linear(x: Tensor) -> Tensor:
    return torch.where(x < 0.04045, x / 12.92, ((x.clamp(min=0) + 0.055) / 1.055) ** 2.4)


def to_display(x: Tensor) -> Tensor:
    x = x.clamp(0, 1)
    return torch.where(x < 0.0031308, x * 12.92, 1.055 * x ** (1 / 2.4) - 0.055)


def filter_array(like: Tensor, pattern: Pattern = BAYER, moved: bool = True) -> Tensor:
    """1 where a photosite sees that colour. A moved pattern starts at a random site in each picture."""
    start = torch.randint(len(pattern) if moved else 1, (2, len(like), 1), device=like.device)
    rows, columns = (start + ramp(like)) % len(pattern)
    colours = constant(pattern, like.device)[rows[:, :, None], columns[:, None, :]]
    return torch.stack([colours == colour for colour in range(3)], 1).float()


def tent(x: Tensor) -> Tensor:
    x = F.pad(x, (1, 1, 1, 1), "reflect")
    x = x[..., :-2] + 2 * x[..., 1:-1] + x[..., 2:]
    return x[..., :-2, :] + 2 * x[..., 1:-1, :] + x[..., 2:, :]


def interpolate(mosaic: Tensor, sites: Tensor) -> Tensor:
    """Each missing colour is the weighted mean of its samples in the 3x3 around. Samples stay as they are."""
    return torch.where(sites > 0, mosaic, tent(mosaic * sites) / tent(sites).clamp(min=1))


def along_edges(mosaic: Tensor, sites: Tensor) -> Tensor:
    """Demosaics as most developers do: green along the edges, then the differences from green."""
    padded, n = F.pad(mosaic, (2, 2, 2, 2), "reflect"), mosaic.shape[-1]
    gain, guesses, costs = either(0.75, uniform(mosaic, 0.7, 1), uniform(mosaic, 0, 0.7)), [], []
    reach = either(0.5, uniform(mosaic, 0.7, 2), 0.1)
    for line in (
        [padded[..., 2:-2, i : i + n] for i in range(5)],
        [padded[..., i : i + n, 2:-2] for i in range(5)],
    ):
        bend = 2 * line[2] - line[0] - line[4]
        guesses.append((line[1] + line[3]) / 2 + gain * bend / 4)
        costs.append(blur((line[1] - line[3]).abs() + bend.abs(), reach) + 1e-6)
    decisive = either(0.75, log_uniform(mosaic, 1, 20), 0.0)
    green = torch.lerp(guesses[1], guesses[0], torch.sigmoid(decisive * (costs[1] / costs[0]).log()))
    green = torch.where(sites[:, 1:2] > 0, mosaic, green)
    shared = either(0.6, torch.ones_like(gain), uniform(gain, 0.3, 1)) * green
    red, _, blue = (interpolate(mosaic - shared, sites) + shared).split(1, 1)
    return torch.cat([red, green, blue], 1)


def gradient_corrected(mosaic: Tensor, sites: Tensor) -> Tensor:
    """Malvar, He and Cutler's linear demosaicing (2004), or with a gain of 0 the bilinear one."""
    padded, n = F.pad(mosaic, (2, 2, 2, 2), "reflect"), mosaic.shape[-1]

    def mean_at(*offsets: tuple[int, int]) -> Tensor:
        places = [(2 + sign * y, 2 + sign * x) for y, x in offsets for sign in (1, -1)]
        return torch.stack([padded[..., y : y + n, x : x + n] for y, x in places]).mean(0)

    across, down, diagonal = (mosaic - mean_at(*at) for at in ([(0, 2)], [(2, 0)], [(1, 1), (1, -1)]))
    is_green, is_in_row = sites[:, 1:2] > 0, sites.amax(3, keepdim=True) > 0
    at_green = diagonal / 2 + torch.where(is_in_row, across / 4 - down / 8, down / 4 - across / 8)
    elsewhere = (across + down) * constant(((3 / 8, 1 / 4, 3 / 8),), mosaic.device).view(3, 1, 1)
    gain = either(0.7, torch.ones_like(mosaic[..., :1, :1]), uniform(mosaic, -0.5, 1).clamp(min=0))
    return interpolate(mosaic, sites) + gain * (1 - sites) * torch.where(is_green, at_green, elsewhere)


def refined(rgb: Tensor, mosaic: Tensor, sites: Tensor) -> Tensor:
    """Suppresses false colours: smooths them, and puts what that takes from a sample into the brightness."""
    colours = blur(rgb - rgb.mean(1, keepdim=True), uniform(rgb, 0.4, 1.1))
    return colours + mosaic - (colours * sites).sum(1, keepdim=True)


def demosaic(mosaic: Tensor, sites: Tensor) -> Tensor:
    rgb = along_edges(mosaic, sites)
    if len(chosen := choose(0.4, rgb)):
        rgb[chosen] = gradient_corrected(mosaic[chosen], sites[chosen])
    if len(chosen := choose(0.35, rgb)):
        rgb[chosen] = refined(rgb[chosen], mosaic[chosen], sites[chosen])
    return rgb


def colour_matrix(cross: Tensor) -> Tensor:
    """Takes this much of the other channels from each, and keeps grey as it is."""
    return torch.diag_embed(1 + cross.sum(-1)) - cross


@dataclass
class Camera:
    """One for each picture. Levels are white-balanced, with the displayed white at 1."""

    sites: Tensor
    gains: Tensor  # the white balance
    electron: Tensor  # what one adds to green
    read: Tensor  # the read noise's deviation in green
    matrix: Tensor  # from the sensor's colours to linear sRGB
    gamma: Tensor  # on top of sRGB's curve
    contrast: Tensor  # how much of an S-curve follows

    @classmethod
    def draw(cls, like: Tensor, least: float, most: float) -> "Camera":
        """With an electron between least and most."""
        warm = log_uniform(like, 0.65, 1.5)
        red, blue = 1.9 / warm * uniform(like, 0.85, 1.2), 1.8 * warm * uniform(like, 0.85, 1.2)
        electron = log_uniform(like, least, most)
        electrons = either(0.65, log_uniform(like, 0.6, 4), log_uniform(like, 3, 30))
        cross = constant(TYPICAL_MATRIX, like.device) + 0.5 * (torch.rand_like(like[:, 0, :3, :3]) - 0.5)
        return cls(
            sites=filter_array(like),
            gains=torch.cat([red, torch.ones_like(red), blue], 1),
            electron=electron,
            read=(electron * electrons).clamp(max=0.06),
            matrix=colour_matrix(cross * either(0.88, uniform(like, 0.3, 1.4), 0.0)[:, 0]),
            gamma=log_uniform(like, 0.75, 1.1),
            contrast=either(0.6, uniform(like, 0.3, 1.2).clamp(max=1), 0.0),
        )

    def light(self, linear: Tensor) -> Tensor:
        """From linear sRGB."""
        return mix(torch.linalg.inv_ex(self.matrix).inverse, linear).clamp(min=0)

    def sample(self, rgb: Tensor) -> Tensor:
        return (rgb * self.sites).sum(1, keepdim=True)

    def expose(self, light: Tensor) -> Tensor:
        """The noisy mosaic, [picture, 1, y, x]. It goes below black."""
        gain = self.sample(self.gains)
        counts = torch.poisson(self.sample(light) / gain / self.electron)
        read = torch.randn_like(counts) * (uniform(light, 0, 0.35) * torch.randn_like(counts)).exp()
        lines = torch.randn_like(counts[..., :1]) * either(0.4, uniform(light, 0, 0.2), 0.0)
        read = read + either(0.7, lines.expand_as(counts), lines.mT.expand_as(counts))
        return (counts * self.electron + read * self.read) * gain

    def render(self, rgb: Tensor) -> Tensor:
        x = to_display(mix(self.matrix, rgb.clamp(max=1))) ** self.gamma
        return torch.lerp(x, x * x * (3 - 2 * x), self.contrast)


def with_hot_pixels(mosaic: Tensor, height: Tensor | float) -> Tensor:
    is_hot = torch.rand_like(mosaic) < either(0.1, log_uniform(mosaic, 1e-4, 2e-3), 0.0)
    return mosaic + is_hot * torch.rand_like(mosaic) ** 2 * height


def symmetric_noise(scene: Tensor) -> Tensor:
    """A camera's noise without the skew that its curves give it, and so with a mean of 0."""
    camera = Camera.draw(scene, 2e-4, 1.5e-2)
    light = camera.light(to_linear(scene))
    noise = demosaic(camera.expose(light) - camera.sample(light), camera.sites)
    return (camera.render(light + noise) - camera.render(light - noise)) / 2


def smooth_colours(rgb: Tensor) -> Tensor:
    luma, chroma = to_ycc(rgb).split([1, 2], 1)
    return to_rgb(torch.cat([luma, blur(chroma, log_uniform(rgb, 0.5, 2.5))], 1))


def sharpen_noise(noisy: Tensor, ideal: Tensor) -> Pair:
    return ideal + sharpen(noisy - ideal, uniform(ideal, 0.2, 1), uniform(ideal, 0.6, 1.5)), ideal


def developed(scene: Tensor) -> Pair:
    """A RAW developer's export, and that of the mean of many such shots. Gamma darkens the noisy one.

    The mean holds what clipping at black adds. A network that takes that out crushes shadows.
    """
    camera = Camera.draw(scene, 1.5e-4, 3e-2)
    light = camera.light(to_linear(scene))
    mosaic = with_hot_pixels(camera.expose(light), 1).clamp(0, 1)
    balance = camera.gains ** either(0.3, uniform(scene, 0, 1), 0.0)  # the part that follows the demosaicing
    rgb = demosaic(mosaic / camera.sample(balance), camera.sites) * balance
    change_some(0.15, smooth_colours, rgb)
    deviation = ((camera.read * camera.gains) ** 2 + 0.5 * camera.electron * camera.gains * light).sqrt()
    pair = camera.render(rgb), camera.render(light + clipping_lift(light, deviation))
    change_some_pairs(0.12, sharpen_noise, pair)
    return pair
