"""The step that teaches the sharp look: a critic and LPIPS, beside the plain error."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.utils import parametrize
from torch.nn.utils.parametrizations import spectral_norm

from . import graphics
from .damage import bicubic
from .imaging import blur, either, uniform
from .lpips import Lpips
from .network import fastest_dtype
from .optimiser import Optimiser
from .step import Stages, Step, ripples, rms_errors
from .upscale import SCALE_PER_HINT, pixel_art_pair

WIDTHS, VGG_WIDTHS = (64, 128, 256, 256), (128, 256, 512, 512)
MEMORY = 500  # steps, of the running mean of the weights that is saved
SLOPES = 3  # in each batch, beside one piece of pixel art


@dataclass
class Weights:
    """Of the loss's terms."""

    plain: float = 2.0
    tones: float = 15.0  # what is drawn must average out over 8x8 pixels
    lpips: float = 6.0
    critic: float = 0.1
    ripples: float = 70.0
    halos: float = 3.0
    crispness: float = 0.25  # no term: how much the target's edges are steepened


class Critic(nn.Module):
    """A U-Net that says of each 2x2 pixels whether they look real. VGG-16's features give it a head start."""

    def __init__(self) -> None:
        super().__init__()

        def layers(ins: tuple[int, ...], outs: tuple[int, ...], side: int, stride: int) -> nn.ModuleList:
            made = (nn.Conv2d(a, b, side, stride, (side - 1) // 2) for a, b in zip(ins, outs, strict=True))
            return nn.ModuleList(map(spectral_norm, made))

        self.down, self.side = layers((3, *WIDTHS[:-1]), WIDTHS, 4, 2), layers(VGG_WIDTHS, WIDTHS, 1, 1)
        self.up, self.last = layers(WIDTHS[:0:-1], WIDTHS[-2::-1], 3, 1), layers(WIDTHS[:1], WIDTHS[:1], 3, 1)
        self.verdict = nn.Conv2d(WIDTHS[0], 1, 1)

    def forward(self, x: Tensor, features: list[Tensor]) -> Tensor:
        x, skips = ((x - 0.5) * 4).contiguous(memory_format=torch.channels_last), []
        for down, side, feature in zip(self.down, self.side, features[1:], strict=True):
            skips.append(x := F.leaky_relu(down(x) + side(feature), 0.2))
        for up, skip in zip(self.up, skips[-2::-1], strict=True):
            # Autocast would enlarge in f32.
            with torch.autocast(x.device.type, enabled=False):
                x = F.interpolate(x, scale_factor=2)
            x = F.leaky_relu(up(x), 0.2) + skip
        return self.verdict(F.leaky_relu(self.last[0](x), 0.2)).float()


def crisp(x: Tensor, amount: float) -> Tensor:
    """Steeper edges, with no halos, and no more grain."""
    detail = x - blur(x, x.new_full((), 1.3))
    energy = F.avg_pool2d(detail.square().mean(1, keepdim=True), 5, 1, 2)
    sharper = x + amount * detail * energy / (energy + (4 / 255) ** 2)
    return sharper.clamp(-F.max_pool2d(-x, 3, 1, 1), F.max_pool2d(x, 3, 1, 1))


def clean_pairs(like: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Estimates, hints and ideal results of what must come to no harm: slopes, then pixel art at 4x."""
    slopes, side = graphics.slopes(like[:SLOPES]), like.shape[-1]
    art, blocks = pixel_art_pair(like[:1, :, : side // 4, : side // 4], like[:1])
    scales = either(0.6, uniform(slopes, 0.7, 2.5).round().exp2(), uniform(slopes, 1, 4)).flatten()
    hints = F.pad(scales, (0, 1), value=4) / SCALE_PER_HINT
    return torch.cat([slopes, bicubic(art, side)]), hints, torch.cat([slopes, blocks])


def halos(result: Tensor, ideal: Tensor) -> Tensor:
    """How far the result leaves the range of the colours around. The worst pixels count most."""
    beyond = result - result.detach().clamp(-F.max_pool2d(-ideal, 9, 1, 4), F.max_pool2d(ideal, 9, 1, 4))
    return (beyond.pow(4).mean() + (1 / 255) ** 4) ** 0.25


class SharpStep(Step):
    def __init__(
        self,
        optimiser: Optimiser,
        stages: Stages,
        example: list[Tensor],
        lpips: Lpips,
        weights: Weights,
        critic_file: Path,
    ) -> None:
        """The critic starts from its file, if there is one, and is saved there."""
        device = example[0].device
        self.weights, self.critic_file, self.critic = weights, critic_file, Critic()
        if critic_file.is_file():
            self.critic.load_state_dict(load_file(critic_file))
        self.critic.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.on_gpu = device.type == "cuda"
        self.adam = torch.optim.Adam(
            self.critic.parameters(), optimiser.rate, (0.5, 0.99), fused=True, capturable=self.on_gpu
        )
        self.features: Callable[[Tensor], list[Tensor]] = lpips.features
        self.between: Callable[[list[Tensor], list[Tensor]], Tensor] = lpips.between
        if self.on_gpu:
            self.features = torch.compile(self.features, dynamic=False)
            self.between = torch.compile(self.between, dynamic=False)
        self.mean = Optimiser(copy.deepcopy(optimiser.net), False, 0.0)
        self.doubt = example[0].new_zeros(())  # a running mean of the critic's loss; 1.39 is guessing
        optimiser.scale.fill_(2.0**12)
        super().__init__(optimiser, stages, example)
        self.kept = self.mean.net

    def run(self) -> None:
        estimate, hint, ideal, target = self.inputs
        w = self.weights
        clean, clean_hint, clean_ideal = clean_pairs(ideal)
        results = self.net(
            torch.cat([estimate, clean]), torch.cat([hint, clean_hint]), fastest_dtype(estimate)
        )
        (drawn, slopes, art), real = results.split([len(ideal), SLOPES, 1]), crisp(target, w.crispness)
        of_drawn, of_real = self.features(drawn), self.features(real)
        with torch.autocast(drawn.device.type, torch.bfloat16, self.on_gpu, False), parametrize.cached():
            on_drawn, on_real = self.critic(drawn, of_drawn), self.critic(real, of_real)
        doubt, parameters = (
            F.softplus(on_drawn).mean() + F.softplus(-on_real).mean(),
            self.adam.param_groups[0],
        )
        gradients = torch.autograd.grad(doubt, parameters["params"], retain_graph=True)
        loss = (
            w.plain * (drawn - real).abs().mean()
            + w.tones * F.avg_pool2d(drawn - ideal, 8).abs().mean()
            + w.lpips * self.between(of_drawn, of_real)
            + w.critic * F.softplus(-on_drawn).mean()
            + w.ripples * self.settled() * ripples(slopes, clean_ideal[:SLOPES]).mean()
            + w.halos * self.settled().sqrt() * halos(art, clean_ideal[SLOPES:])
        )
        self.optimiser.step(self.optimiser.scaled_gradient(loss))
        for parameter, gradient in zip(parameters["params"], gradients, strict=True):
            parameter.grad = torch.empty_like(parameter).copy_(gradient.nan_to_num(0, 0, 0))
        self.adam.step()
        self.mean.flat.lerp_(self.optimiser.flat, 1 / MEMORY)
        self.result.copy_(drawn.detach())
        self.error.lerp_(rms_errors(self.result, ideal).mean().nan_to_num(1.0, 1.0), 0.005)
        self.doubt.lerp_(doubt.detach(), 0.005)

    def save(self, out: Path) -> None:
        super().save(out)
        save_file({name: w.contiguous() for name, w in self.critic.state_dict().items()}, self.critic_file)

    def state(self) -> str:
        return f"{super().state()} critic {self.doubt.item():.3f}"
