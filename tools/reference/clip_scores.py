"""The video task's validation scores, on val/clips."""

from pathlib import Path

import torch
from torch import Tensor

from .align import guides_of
from .files import read_planes
from .imaging import store
from .network import Network, fastest_dtype
from .scores import Validation, psnr

SIGMAS, STILL_SIGMA = (10, 30), 20


def read_clips(folder: Path) -> dict[str, dict[str, tuple[Tensor, Tensor]]]:
    """Noisy and clean frames, by condition and clip. Gaussian noise is not clipped.

    NAME/ holds clean frames, and NAME.h264/ the same after camera noise and H.264. `still` repeats the first.
    """
    random = torch.Generator().manual_seed(0)
    found: dict[str, dict[str, tuple[Tensor, Tensor]]] = {}
    for path in sorted(path for path in folder.iterdir() if not path.suffix):
        clean = read_planes(path.iterdir())
        unit, still = torch.randn(clean.shape, generator=random) / 255, clean[:1].expand_as(clean)
        versions = {f"sigma{sigma}": (clean + sigma * unit, clean) for sigma in SIGMAS}
        versions["h264"] = read_planes(path.with_suffix(".h264").iterdir()), clean
        versions["still"] = still + STILL_SIGMA * unit, still
        for condition, pair in versions.items():
            found.setdefault(condition, {})[path.name] = pair
    return found


def flicker(frames: Tensor) -> float:
    """The RMS change from frame to frame, in levels."""
    return 255 * frames.diff(dim=0).square().mean().sqrt().item()


def clip_score(condition: str, result: Tensor, clean: Tensor) -> float:
    return flicker(result) if condition == "still" else psnr(result, clean)


@torch.no_grad()
def denoise_clip(net: Network, noisy: Tensor, guides: Tensor) -> Tensor:
    parts = zip(noisy.split(4), guides.split(4), strict=True)
    return store(torch.cat([net(frames, None, fastest_dtype(frames), its) for frames, its in parts]))


class ClipValidation(Validation):
    """The clips, if the data has them, and the still pictures as frames without neighbours."""

    def __init__(self, data: Path, device: torch.device) -> None:
        super().__init__(data, device)
        self.clips = read_clips(data / "val/clips") if (data / "val/clips").is_dir() else {}

    def scores(self, net: Network, sigmas: tuple[int, ...] = (25,)) -> dict[str, float]:
        found = {}
        for condition, clips in self.clips.items():
            each = []
            for pair in clips.values():
                noisy, clean = (x.to(self.kodak.device) for x in pair)
                each.append(clip_score(condition, denoise_clip(net, noisy, guides_of(noisy)), clean))
            found["flicker" if condition == "still" else condition] = sum(each) / len(each)
        return found | super().scores(net, sigmas)
