"""The optimiser, written without a host sync so that it fits in a CUDA graph."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .network import Network


class Optimiser:
    """Muon on the hidden matrices and AdamW on the rest, over one flat buffer, with loss scaling."""

    def __init__(self, net: Network, muon: bool, decay: float) -> None:
        # Odd-sized tensors go last, which keeps the matrices aligned.
        named = sorted(net.named_parameters(), key=lambda item: item[1].numel() % 16 != 0)
        self.net, self.params = net, [p for _, p in named]
        self.flat = torch.cat([p.data.flatten() for p in self.params])
        n, device = self.flat.numel(), self.flat.device
        self.gain, self.decay = torch.ones_like(self.flat), torch.zeros_like(self.flat)
        places, at = [], 0
        for name, p in named:
            span = slice(at, at + p.numel())
            p.data = self.flat[span].view_as(p)
            if "position" in name:
                self.gain[span] = 10
            if p.dim() == 2 and "hint" not in name:
                self.decay[span] = decay
                if muon:
                    index = torch.arange(span.start, span.stop, device=device).view_as(p)
                    places.append(index if p.shape[0] <= p.shape[1] else index.T)
                    self.gain[span] = 0.2 * max(p.shape) ** 0.5  # the step size that AdamW would take
            at = span.stop
        self.gather: Tensor | None = None
        if places:  # zero padding leaves Newton-Schulz unchanged, so all matrices share one batch
            rows, columns = (max(p.shape[d] for p in places) for d in (0, 1))
            self.gather = torch.stack(
                [F.pad(p, (0, columns - p.shape[1], 0, rows - p.shape[0]), value=n) for p in places]
            )
            scatter = torch.full((n + 1,), -1, device=device)
            scatter[self.gather.flatten()] = torch.arange(self.gather.numel(), device=device)
            self.is_muon, self.scatter = scatter[:n] >= 0, scatter[:n].clamp(min=0)
        self.mean, self.square = torch.zeros_like(self.flat), torch.zeros_like(self.flat)
        self.rate, self.count, self.scale = (torch.tensor(v, device=device) for v in (0.0, 0.0, 2.0**17))

    def scaled_gradient(self, loss: Tensor) -> Tensor:
        return torch.cat([g.flatten() for g in torch.autograd.grad(loss * self.scale, self.params)])

    def step(self, scaled_gradient: Tensor) -> None:
        g = scaled_gradient / self.scale
        norm = g.norm()
        finite = norm.isfinite()
        self.scale.copy_(torch.where(finite, self.scale * 1.0005, self.scale / 2).clamp(min=1))
        g = torch.where(finite, g / norm.clamp(min=0.5), 0)
        self.count += 1
        self.mean.lerp_(g, 0.07)
        self.square.lerp_(g * g, 0.01)
        update = self.mean / (1 - 0.93**self.count) / ((self.square / (1 - 0.99**self.count)).sqrt() + 1e-12)
        if self.gather is not None:
            x = F.pad(g.lerp(self.mean, 0.93), (0, 1))[self.gather]
            x = (x / (x.norm(dim=(1, 2), keepdim=True) + 1e-20)).bfloat16()
            for _ in range(5):
                a = x @ x.mT
                x = torch.baddbmm(x, torch.baddbmm(a, a, a, beta=-4.775, alpha=2.0315), x, beta=3.4445)
            update = torch.where(self.is_muon, x.flatten()[self.scatter], update)
        self.flat -= self.rate * (update * self.gain + self.decay * self.flat)
