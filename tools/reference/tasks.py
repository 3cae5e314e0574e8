"""What the trainer does differently for each task."""

from . import pairs, raw, upscale
from .material import Material
from .network import Network
from .scores import Validation

TASKS = ("denoise", "raw", "upscale")
SCORED_SIDE = 480  # whole periods of X-Trans, and whole pixels at every scale


def make_pairs(
    task: str, material: Material, count: int, side: int, shares: tuple[float, float]
) -> pairs.Pairs:
    """shares: those of camera noise and of rare noise, for denoising."""
    if task == "denoise":
        return pairs.make_pairs(material, count, side, *shares)
    return {"raw": raw.make_pairs, "upscale": upscale.make_pairs}[task](material, count, side)


def scores(net: Network, validation: Validation, sigmas: tuple[int, ...] = (25,)) -> str:
    if net.task == "denoise":
        found = validation.scores(net, sigmas)
    else:
        photos = validation.kodak[..., :SCORED_SIDE, :SCORED_SIDE].contiguous()
        found = {"raw": raw.scores, "upscale": upscale.scores}[net.task](net, photos)
    return " ".join(f"{name} {score:.3f}" for name, score in found.items())
