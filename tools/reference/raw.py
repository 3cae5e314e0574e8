"""The RAW task: its curve and estimate, its training pairs and its scores."""

import torch
import torch.nn.functional as F
from torch import Tensor

from . import scenes
from .imaging import change_some, constant, either, log_uniform, mix, store, uniform
from .material import Material
from .network import Network
from .pairs import Pairs
from .scores import psnr, run
from .sensor import BAYER, X_TRANS, Camera, filter_array, interpolate, to_display, to_linear, with_hot_pixels

KNEE, SLOPE, BLACK = 0.03, 0.15, 0.1
X_TRANS_HINT, X_TRANS_SHARE = 0.05, 0.3  # a Bayer mosaic has no hint

# The camera of the scores.
MATRIX = ((1.7, -0.6, -0.1), (-0.2, 1.6, -0.4), (0.0, -0.6, 1.6))
GAINS, READ_ELECTRONS = (2, 1, 1.6), 2.5
ELECTRONS = {"iso400": 1e-4, "iso6400": 1.6e-3, "iso51200": 1.3e-2}


def encode(linear: Tensor) -> Tensor:
    """The curve in front of the network: straight through black, logarithmic in the highlights."""
    return BLACK + SLOPE * torch.asinh(linear / KNEE)


def decode(encoded: Tensor) -> Tensor:
    return KNEE * torch.sinh((encoded - BLACK) / SLOPE)


def developed(encoded: Tensor) -> Tensor:
    """Through a usual colour matrix, which about doubles errors of colour. The loss is taken there."""
    return mix(constant(MATRIX, encoded.device), encoded)


def fringed(light: Tensor) -> Tensor:
    """A lens draws red and blue a little beside green. The target keeps that, for the editor to correct."""
    planes, side = light.flatten(0, 1)[:, None], light.shape[-1]
    pixels = uniform(light, -1, 1, 6).view(-1, 3, 2) * uniform(light, 0.2, 1.5).view(-1, 1, 1)
    pixels[:, 1] = 0
    still = torch.eye(2, device=light.device).expand(len(planes), 2, 2)
    moves = torch.cat([still, pixels.view(-1, 2, 1) * (2 / side)], 2)
    grid = F.affine_grid(moves, list(planes.shape), align_corners=False)
    return F.grid_sample(planes, grid, "bicubic", "border", align_corners=False).view_as(light).clamp(min=0)


def green_gains(sites: Tensor) -> Tensor:
    """A Bayer sensor's greens beside red and beside blue differ by up to a few percent."""
    side = sites[:, :1].amax(3, keepdim=True) * 2 - 1
    return 1 + sites[:, 1:2] * side * either(0.3, uniform(sites, -1, 1) ** 3 * 0.025, 0.0)


def make_pairs(material: Material, count: int, side: int, x_trans_share: float) -> Pairs:
    scene = material.crops(count, side)
    change_some(0.02, material.drawn, scene)
    for share, change in (
        (0.35, scenes.softened),
        (0.1, scenes.woven),
        (0.02, scenes.night_sky),
        (0.01, scenes.flat),
    ):
        change_some(share, change, scene)
    linear = to_linear(scene)
    linear = linear * (1 + either(0.25, log_uniform(scene, 2, 40), 0.0) * (linear - 0.6).clamp(min=0))
    exposure = either(0.5, log_uniform(scene, 0.6, 1.6), log_uniform(scene, 0.12, 3))

    camera, is_x_trans = Camera.draw(scene, 6e-6, 5e-2), uniform(scene, 0, 1) < x_trans_share
    camera.sites = torch.where(
        is_x_trans, filter_array(scene, X_TRANS), filter_array(scene, BAYER, moved=False)
    )
    light = camera.light(linear * exposure) * uniform(scene, 0.88, 1.14, 3)  # no white balance is exact
    change_some(0.15, fringed, light)
    mosaic = camera.expose(light * torch.where(is_x_trans, 1, green_gains(camera.sites)))
    white = camera.gains * either(0.5, log_uniform(scene, 0.7, 8), 1.0)
    mosaic = torch.minimum(with_hot_pixels(mosaic, camera.sample(camera.gains)), camera.sample(white))
    mosaic = either(0.75, mosaic, mosaic.clamp(min=0))  # some cameras clip at black
    estimate = interpolate(encode(mosaic), camera.sites)
    return Pairs(estimate, is_x_trans.flatten() * X_TRANS_HINT, encode(torch.minimum(light, white)))


def restored(net: Network, light: Tensor, sites: Tensor, hint: float) -> Tensor:
    return decode(run(net, interpolate(encode((light * sites).sum(1, keepdim=True)), sites), hint))


def scores(net: Network, photos: Tensor) -> dict[str, float]:
    """`clean` is the demosaicing papers' test. The others go through a camera."""
    linear, matrix, found = to_linear(photos), photos.new_tensor(MATRIX), {}
    light, gains = mix(matrix.inverse(), linear).clamp(min=0), photos.new_tensor(GAINS).view(3, 1, 1)
    for name, pattern, hint in (("bayer", BAYER, 0), ("x_trans", X_TRANS, X_TRANS_HINT)):
        sites, random = (
            filter_array(photos, pattern, moved=False),
            torch.Generator(photos.device).manual_seed(0),
        )
        found[f"{name}_clean"] = psnr(store(to_display(restored(net, linear, sites, hint))), photos)
        for iso, electron in ELECTRONS.items():
            read = READ_ELECTRONS * torch.randn(photos.shape, generator=random, device=photos.device)
            shot = (torch.poisson(light / gains / electron, random) + read) * electron * gains
            result = mix(matrix, restored(net, shot, sites, hint))
            found[f"{name}_{iso}"] = psnr(store(to_display(result)), photos)
    return found
