"""Training pairs for deblurring: shake, missed focus and soft lenses, then noise, sharpening and JPEG."""

import torch
import torch.nn.functional as F
from torch import Tensor

from . import graphics, scenes
from .imaging import blur, change_some, either, log_uniform, rms, sharpen, store, to_grey, uniform
from .jpeg import jpeg
from .material import Material
from .network import Network
from .noise import camera_noise
from .pairs import Pairs
from .scores import psnr, run
from .upscale import detailed_crops

REACH = 16  # of a spread, in pixels from its centre
POINTS = 64
NIGHT = 0.18  # in a picture darker than this, what is white is a lamp


def offsets(like: Tensor) -> Tensor:
    return torch.arange(-REACH, REACH + 1, device=like.device)


def shake(like: Tensor, longest: float) -> Tensor:
    """The path of a hand: a stroke that bends and changes its pace, centred on its mean."""
    pushes = torch.randn(len(like), 2, POINTS, device=like.device).cumsum(2) / POINTS**0.5
    start = F.normalize(torch.randn_like(pushes[..., :1]), dim=1)
    pace = start + pushes * log_uniform(like, 0.15, 5)[..., 0]
    # A tremor swings back and forth, which draws hooks and loops, and lingers where it turns.
    turns = torch.linspace(0, 2 * torch.pi, POINTS, device=like.device) * uniform(like, 0.4, 1.6, 2)[..., 0]
    tremor = (turns + uniform(like, 0, 2 * torch.pi, 2)[..., 0]).sin() * uniform(like, 0.3, 2, 2)[..., 0]
    swing = either(0.5, uniform(like, 0.7, 2.5), 0.0)[..., 0] * rms(pace[:, None])[..., 0]
    path = (pace + tremor * swing).cumsum(2)
    path = path - path.mean(2, keepdim=True)
    length = either(0.75, uniform(like, 0.25 * longest, longest), log_uniform(like, 2, longest))[..., 0]
    path = path * (length / 2 / path.norm(dim=1, keepdim=True).amax(2, keepdim=True))
    across, down = (1 - (path[..., None] - offsets(like)).abs()).clamp(min=0).unbind(1)
    return (down.mT @ across)[:, None]


def defocus(like: Tensor, widest: float) -> Tensor:
    """A disc: somewhat oval, with a soft rim, and brighter or dimmer towards it."""
    i, angle, radius = offsets(like), uniform(like, 0, torch.pi), log_uniform(like, 1, widest)
    along, across = i * angle.cos() + i[:, None] * angle.sin(), i[:, None] * angle.cos() - i * angle.sin()
    r = along.hypot(across * either(0.4, uniform(like, 1, 1.5), 1.0)) / radius
    return (
        torch.sigmoid((1 - r) * radius * log_uniform(like, 1, 6))
        * (uniform(like, -1, 0.7) * r.clamp(max=1) ** 2).exp()
    )


def softness(like: Tensor, widest: float) -> Tensor:
    i = offsets(like)
    square = (i**2 + i[:, None] ** 2) / log_uniform(like, 0.5, widest) ** 2
    return either(0.6, torch.exp(-square / 2), (1 + square / 2) ** -uniform(like, 1.8, 3))


def spread(like: Tensor, scale: float = 1) -> Tensor:
    found = either(
        0.6, shake(like, 25 * scale), either(0.7, defocus(like, 6 * scale), softness(like, 3 * scale))
    )
    found = blur(found, log_uniform(like, 0.25, 0.9))  # the lens and the demosaicing
    return found / found.sum((2, 3), keepdim=True)


def convolved(light: Tensor, kernel: Tensor) -> Tensor:
    size = light.shape[2:]
    return torch.fft.irfft2(torch.fft.rfft2(light) * torch.fft.rfft2(kernel, size), size)[
        ..., 2 * REACH :, 2 * REACH :
    ]


def blurred(scene: Tensor) -> Tensor:
    """In linear light, where lamps are brighter than white. The blur may change across the picture."""
    gamma = either(0.75, uniform(scene, 1.6, 2.4), 1.0)
    is_night = scene.mean((1, 2, 3), keepdim=True) < NIGHT
    glare = torch.where(is_night, log_uniform(scene, 3, 300), either(0.3, log_uniform(scene, 3, 60), 0.0))
    light = scene**gamma + (scene - 0.93).clamp(min=0) * glare
    kernel = spread(scene)
    first = convolved(light, kernel)
    sharp = light[..., REACH:-REACH, REACH:-REACH]
    bend = torch.eye(2, 3, device=scene.device) + F.pad(torch.randn_like(scene[:, 0, :2, :2]) * 0.2, (0, 1))
    similar = F.grid_sample(kernel, F.affine_grid(bend, list(kernel.shape), False), align_corners=False)
    other = either(0.7, similar / similar.sum((2, 3), keepdim=True), spread(scene, 0.6))
    second = either(0.85, convolved(light, other), sharp)
    share = torch.sigmoid(scenes.field(first, 30, 60) * log_uniform(first, 1, 12) + uniform(first, -2, 1))
    seen = torch.lerp(first, second, either(0.3, share, 0.0))
    return either(0.92, seen, sharp).clamp(0, 1) ** (1 / gamma)


def make_pairs(material: Material, count: int, side: int) -> Pairs:
    scene = scenes.without_grain(detailed_crops(material, count, side + 2 * REACH))
    for share, change in (
        (0.02, material.drawn),
        (0.03, material.lettering),
        (0.04, lambda some: graphics.lettered(some, material.lettering(some))),
        (0.04, scenes.lamps),
        (0.02, scenes.clipped),
        (0.05, to_grey),
        (0.01, scenes.night_sky),
    ):
        change_some(share, change, scene)
    seen = blurred(scene)
    white = torch.randn_like(seen) * log_uniform(seen, 0.4 / 255, 6 / 255)
    seen = seen + either(0.55, camera_noise(seen) * log_uniform(seen, 0.05, 0.7), white)
    change_some(0.35, lambda x: sharpen(x, uniform(x, 0.2, 1), uniform(x, 0.7, 1.8)), seen)
    change_some(0.65, lambda x: jpeg(x.clamp(0, 1), log_uniform(x, 0.04, 0.7)), seen)
    return Pairs(store(seen), seen.new_zeros(count), scene[..., REACH:-REACH, REACH:-REACH])


def scores(net: Network, photos: Tensor) -> dict[str, float]:
    """With the same blur at every call."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        seen = store(blurred(photos))
    sharp = photos[..., REACH:-REACH, REACH:-REACH]
    return {
        name: psnr(store(run(net, given, 0)), sharp) for name, given in (("blurred", seen), ("sharp", sharp))
    }
