"""Pictures that count light: microscopes, telescopes and renders. Dark, linear and mostly grey."""

import torch
from torch import Tensor

from .imaging import Pair, blur, change_some, either, gaussian, log_uniform, uniform
from .scenes import specimen


def smeared(noise: Tensor) -> Tensor:
    """A scanning microscope's amplifier spreads each pulse along the line, and resampling across it."""
    across, down = (gaussian(noise, uniform(noise, 0.25, most)) for most in (0.7, 0.55))
    return down @ noise @ across.mT


def counted(scene: Tensor) -> Pair:
    """Down to single photons."""
    scene = either(0.7, scene[:, 1:2].expand_as(scene), scene)
    scene = either(0.6, blur(scene, log_uniform(scene, 0.5, 2.5)), scene)
    floor = either(0.5, scene.mean((1, 2, 3), keepdim=True) * uniform(scene, 0.5, 1.2), 0.0)
    light = (scene - floor).clamp(min=0) ** uniform(scene, 1, 2.2)
    change_some(0.55, specimen, light)
    light = light + log_uniform(scene, 0.001, 0.1)
    light = light / light.amax((1, 2, 3), keepdim=True)
    is_grey = (light[:, :1] == light[:, 2:]).flatten(1).all(1).view(-1, 1, 1, 1)

    photon = log_uniform(scene, 1 / 600, 1 / 6)
    count = torch.poisson(light / photon)
    spread = either(0.5, uniform(scene, 0.2, 1), 0.0)  # a multiplier's gain varies from photon to photon
    variance = (spread**2 / count.clamp(min=1)).log1p()
    signal = count * (variance.sqrt() * torch.randn_like(count) - variance / 2).exp()
    noise = (signal + torch.randn_like(count) * log_uniform(scene, 0.05, 4)) * photon - light
    noise = torch.where(is_grey, noise[:, :1], noise)
    change_some(0.3, smeared, noise)

    gain, offset = uniform(scene, 0.12, 1.2), either(0.8, uniform(scene, 0, 0.5) ** 2, 0.0)
    ideal = offset + gain * light
    return ideal + gain * noise, ideal.clamp(max=1)
