"""LPIPS (Zhang et al., CVPR 2018), a learnt distance that follows people's choices better than PSNR.

Less is better. `fetch` writes its weights, and `score` compares results with their clean pictures.
"""

import argparse
import hashlib
import io
from importlib.metadata import distribution
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from torch import Tensor

from .files import read_planes
from .scores import psnr

FILE = "lpips.safetensors"
OWN_SHA256 = "a78928a0af1e5f0fcb1f3b9e8f8c3a2a5a3de244d830ad5c1feddc79b8432868"  # of lpips 0.1.4's vgg.pth
# torchvision's numbers for VGG-16's convolutions
LAYERS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Lpips:
    def __init__(self, data: Path, device: torch.device) -> None:
        self.dtype = torch.bfloat16 if device.type == "cuda" else torch.float32
        self.weights = {name: w.to(device, self.dtype) for name, w in load_file(data / FILE).items()}
        for name, w in self.weights.items():
            if w.dim() == 4:
                self.weights[name] = w.contiguous(memory_format=torch.channels_last)
        self.mean, self.deviation = torch.tensor([MEAN, DEVIATION], device=device).view(2, 3, 1, 1)

    def features(self, x: Tensor) -> list[Tensor]:
        """Of each of VGG-16's stages, with a length of 1 at every place."""
        x = ((x - self.mean) / self.deviation).to(self.dtype).contiguous(memory_format=torch.channels_last)
        found: list[Tensor] = []
        for stage in LAYERS:
            x = F.max_pool2d(x, 2) if found else x
            for layer in stage:
                weight, bias = (self.weights[f"features.{layer}.{part}"] for part in ("weight", "bias"))
                x = F.conv2d(x, weight, bias, padding=1).relu()
            found.append((x * (x.float().square().sum(1, keepdim=True) + 1e-6).rsqrt()).to(self.dtype))
        return found

    def between(self, these: list[Tensor], those: list[Tensor]) -> Tensor:
        """The mean over the pictures, from their features."""
        stages = [
            ((a.float() - b).square() * self.weights[f"lin{index}.model.1.weight"]).sum(1).mean()
            for index, (a, b) in enumerate(zip(these, those, strict=True))
        ]
        return torch.stack(stages).sum()

    @torch.no_grad()
    def __call__(self, results: Tensor, clean: Tensor) -> float:
        pairs = zip(results.split(1), clean.split(1), strict=True)
        return sum(self.between(self.features(a), self.features(b)).item() for a, b in pairs) / len(clean)


def fetch(data: Path) -> None:
    """Needs `pip install huggingface_hub` and `pip install --no-deps lpips==0.1.4`."""
    from huggingface_hub import hf_hub_download  # type: ignore[import-not-found, unused-ignore]

    vgg = load_file(hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors"))
    pickled = Path(str(distribution("lpips").locate_file("lpips/weights/v0.1/vgg.pth"))).read_bytes()
    # PyTorch reads this old format only as a full pickle, which could run code. This one holds only tensors.
    if hashlib.sha256(pickled).hexdigest() != OWN_SHA256:
        raise SystemExit("the weights in the lpips package are not those of version 0.1.4")
    own = torch.load(io.BytesIO(pickled), "cpu", weights_only=False)
    save_file({name: w for name, w in vgg.items() if name.startswith("features")} | own, data / FILE)


def clean_twins(data: Path, paths: list[Path], side: int) -> Tensor:
    """The top left of the Kodak pictures of the same names."""
    twins = [next(data.glob(f"val/kodak24/{path.stem}.*")) for path in paths]
    return read_planes(twins)[..., :side, :side]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.reference.lpips", description=__doc__)
    parser.add_argument("action", choices=["fetch", "score"])
    parser.add_argument("data", type=Path, help=f"holds {FILE} and val/kodak24")
    parser.add_argument("results", type=Path, nargs="*", help="folders of squares, named as Kodak's are")
    args = parser.parse_args()
    if args.action == "fetch":
        fetch(args.data)
    for folder in args.results:
        results = read_planes(paths := sorted(folder.glob("*.png")))
        clean = clean_twins(args.data, paths, results.shape[-1])
        distance = Lpips(args.data, results.device)(results, clean)
        print(f"{folder}: LPIPS {distance:.3f}, PSNR {psnr(results, clean):.2f} dB", flush=True)


if __name__ == "__main__":
    main()
