"""One training step (forward, backward, optimiser), which on a GPU is one CUDA graph."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import reduce
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from .files import save_model
from .network import fastest_dtype
from .optimiser import Optimiser
from .raw import developed

Stages = Callable[[], AbstractContextManager[None]]
ERROR_FLOOR = 1e-5  # a mean square; keeps nearly perfect crops from ruling the gradient
LANES = 2
CALM = 0.15 / 255  # the RMS second difference below which a crop is a smooth slope
RIPPLE_WEIGHTS = 0.3, 20.0  # at a high learning rate, and at none
SETTLED_RATE = 2e-5  # below this, steps are fine enough to take ripples out
STILL = 0.5 / 255  # the RMS change from frame to frame below which a part of a scene stands still
FLICKER_WEIGHT = 5.0


def rms_errors(result: Tensor, ideal: Tensor) -> Tensor:
    return ((result - ideal).square().mean((1, 2, 3)) + ERROR_FLOOR).sqrt()


def bends(x: Tensor) -> Tensor:
    """Each crop's mean square second difference."""
    return x.diff(n=2, dim=2).square().mean((1, 2, 3)) + x.diff(n=2, dim=3).square().mean((1, 2, 3))


def ripples(result: Tensor, ideal: Tensor) -> Tensor:
    """The error on smooth crops, however small: a 16-bit height map shows a fiftieth of a level."""
    error = (result - ideal)[..., 8:-8, 8:-8]
    return (bends(ideal) < CALM**2) * (error.square().mean((1, 2, 3)) + 4 * bends(error) + 1e-9).sqrt()


def flickers(result: Tensor, ideal: Tensor) -> Tensor:
    """The mean square change of the error from each even crop to the next, where their ideals agree."""
    change = ideal[1::2] - ideal[:-1:2]
    is_still = F.avg_pool2d(change.square().mean(1, keepdim=True), 16) < STILL**2
    flicker = (result[1::2] - result[:-1:2] - change).square().mean(1, keepdim=True)
    return (is_still * F.avg_pool2d(flicker, 16)).mean((1, 2, 3))


def capture(run: Callable[[], None]) -> torch.cuda.CUDAGraph:
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    torch.backends.cudnn.benchmark = True
    with torch.cuda.stream(stream):
        for _ in range(3):  # compiles and tunes, which a capture cannot do
            run()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream):
        run()
    torch.backends.cudnn.benchmark = False  # validation's shapes run too seldom to repay it
    return graph


class Step:
    def __init__(self, optimiser: Optimiser, stages: Stages, example: list[Tensor]) -> None:
        """example: noisy crops, hints, ideal results, targets and any guides. The rate must still be 0."""
        self.net, self.optimiser, self.stages = optimiser.net, optimiser, stages
        self.kept = self.net  # what is scored and saved
        self.inputs = [tensor.clone(memory_format=torch.contiguous_format) for tensor in example]
        self.result = torch.empty_like(self.inputs[0])  # of the last batch, from before its update
        self.error = example[0].new_zeros(())  # a running mean of the crops' RMS errors
        self.lanes = [torch.cuda.Stream() for _ in range(LANES)] if example[0].is_cuda else []
        with stages():
            self.graph = capture(self.run) if example[0].is_cuda else None

    def settled(self) -> Tensor:
        """Rises from near 0 to 1 as the learning rate runs out."""
        return SETTLED_RATE / (SETTLED_RATE + self.optimiser.rate)

    def gradient(self, part: slice) -> Tensor:
        noisy, hint, ideal, target, *guides = (tensor[part] for tensor in self.inputs)
        result = self.net(noisy, hint, fastest_dtype(noisy), *guides)
        self.result[part] = result.detach()
        if self.net.task == "raw":
            result, ideal, target = map(developed, (result, ideal, target))
        # Where the target is the ideal, this has the gradient of the RMS error.
        errors = rms_errors(result.detach(), ideal)
        losses = (result - target).square().mean((1, 2, 3)) / (2 * errors)
        if guides:
            flicker = flickers(result, ideal) / (errors[1::2] + errors[:-1:2])
            losses = losses + FLICKER_WEIGHT * flicker.sum() / len(losses)
        if self.net.task == "upscale":
            early, late = RIPPLE_WEIGHTS
            losses = losses + (early + (late - early) * self.settled()) * ripples(result, ideal)
        return self.optimiser.scaled_gradient(losses.sum() / len(self.result))

    def gradient_in_lanes(self) -> Tensor:
        """Parts of the batch run side by side, so that small kernels hide behind large ones."""
        size, gradients = len(self.result) // len(self.lanes), []
        for index, lane in enumerate(self.lanes):
            lane.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(lane):
                gradients.append(self.gradient(slice(index * size, (index + 1) * size)))
        for lane in self.lanes:
            torch.cuda.current_stream().wait_stream(lane)
        return reduce(torch.add, gradients)

    def run(self) -> None:
        self.optimiser.step(self.gradient_in_lanes() if self.lanes else self.gradient(slice(None)))
        self.error.lerp_(rms_errors(self.result, self.inputs[2]).mean().nan_to_num(1.0, 1.0), 0.005)

    def save(self, out: Path) -> None:
        save_model(self.kept, out)

    def state(self) -> str:
        return f"error {255 * self.error.item():.3f} scale {self.optimiser.scale.item():.0f}"

    def __call__(self, batch: list[Tensor]) -> None:
        for place, tensor in zip(self.inputs, batch, strict=True):
            place.copy_(tensor)
        if self.graph:
            self.graph.replay()
        else:
            with self.stages():
                self.run()
