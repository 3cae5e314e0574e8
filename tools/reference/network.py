"""The Swin U-Net that d4r runs, in its plainest form. Tensors are [batch, y, x, channel]."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

WINDOW, HEAD_DIM, LOGIT_LIMIT, EPS, INPUT_GAIN = 8, 32, 10.0, 1e-4, 4.0


@dataclass
class Shape:
    widths: Sequence[int] = (64, 128, 160)  # channels of each level; level 0 has one token per 2x2 pixels
    down: Sequence[int] = (2, 2, 2)  # blocks of each encoder level; the last is the bottleneck
    up: Sequence[int] = (2, 2)  # blocks of each decoder level, finest first
    positional: int = 0  # this many of the finest levels mix tokens by position alone
    mlp: int = 4
    embed: int = 4  # side of the pixel patch that a token reads
    head: int = 4  # side of the pixel patch that a token writes; overlaps add up
    qk_norm: bool = True


def fastest_dtype(x: Tensor) -> torch.dtype:
    return torch.float16 if x.is_cuda else torch.float32


def mirror(n: int, start: int, stop: int, device: torch.device) -> Tensor:
    """Indices start..stop reflected into 0..n, without repeating the edge."""
    period = max(2 * n - 2, 1)
    i = torch.arange(start, stop, device=device) % period
    return torch.minimum(i, period - i)


def mirror_pad(x: Tensor, dim: int, before: int, after: int) -> Tensor:
    n = x.shape[dim]
    if before == after == 0:
        return x
    if max(before, after) < n:  # same result as below, with a cheaper backward pass
        return torch.cat(
            [x.narrow(dim, 1, before).flip(dim), x, x.narrow(dim, n - 1 - after, after).flip(dim)], dim
        )
    return x.index_select(dim, mirror(n, -before, n + after, x.device))


def rms_norm(x: Tensor) -> Tensor:
    f = x.float()
    return (f * torch.rsqrt(f.square().mean(-1, keepdim=True) + EPS)).to(x.dtype)


def linear(x: Tensor, layer: nn.Module) -> Tensor:
    assert isinstance(layer, nn.Linear)
    return F.linear(x, layer.weight.to(x.dtype), layer.bias.to(x.dtype))


def attend(
    x: Tensor,
    qkv: Tensor,
    table: Tensor,
    gain: Tensor | None,
    out_w: Tensor,
    out_b: Tensor,
    shift: int,
    positional: bool,
) -> Tensor:
    b, h, w, _ = x.shape
    heads, parts = table.shape[0], 1 if positional else 3
    t = F.linear(rms_norm(x), qkv.to(x.dtype))
    t = mirror_pad(mirror_pad(t, 1, shift, -(h + shift) % WINDOW), 2, shift, -(w + shift) % WINDOW)
    ny, nx = t.shape[1] // WINDOW, t.shape[2] // WINDOW
    t = t.view(b, ny, WINDOW, nx, WINDOW, parts, heads, HEAD_DIM)
    if positional:
        v = t[:, :, :, :, :, 0].permute(5, 2, 4, 0, 1, 3, 6).reshape(heads, 64, -1)
        o = (table.softmax(-1).to(x.dtype) @ v).view(heads, WINDOW, WINDOW, b, ny, nx, HEAD_DIM)
        o = o.permute(3, 4, 1, 5, 2, 0, 6)
    else:
        q, k, v = t.permute(5, 0, 1, 3, 6, 2, 4, 7).reshape(3, -1, heads, 64, HEAD_DIM)
        if gain is not None:
            q, k = rms_norm(q) * gain.to(x.dtype), rms_norm(k)
        logits = (q @ k.transpose(-1, -2)).float() * HEAD_DIM**-0.5 + table
        e = logits.clamp(-LOGIT_LIMIT, LOGIT_LIMIT).exp()  # fits f16, so no pass for the row maximum
        o = ((e / e.sum(-1, keepdim=True)).to(x.dtype) @ v).view(b, ny, nx, heads, WINDOW, WINDOW, HEAD_DIM)
        o = o.permute(0, 1, 4, 2, 5, 3, 6)
    o = o.reshape(b, ny * WINDOW, nx * WINDOW, heads * HEAD_DIM)[:, shift : shift + h, shift : shift + w]
    return x + F.linear(o, out_w.to(x.dtype)) + out_b.to(x.dtype)


def gelu(x: Tensor) -> Tensor:
    """A polynomial GELU: two multiply-adds in f16, no transcendental."""
    c = x.float().clamp(-2, 2)
    return (x * (0.5 + c * (0.41216981 - 0.08108133 * c.abs()))).to(x.dtype)


def feed_forward(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
    hidden = gelu(F.linear(rms_norm(x), w1.to(x.dtype)) + b1.to(x.dtype))
    return x + F.linear(hidden, w2.to(x.dtype)) + b2.to(x.dtype)


STAGES: dict[str, Callable[..., Tensor]] = {"attend": attend, "feed_forward": feed_forward}


@contextmanager
def compiled_stages() -> Iterator[None]:
    """Compiles each stage on its own, so that blocks of one width and shift share their kernels."""
    eager = dict(STAGES)
    STAGES.update({name: torch.compile(stage, dynamic=False) for name, stage in eager.items()})
    torch._dynamo.config.recompile_limit = 64
    try:
        yield
    finally:
        STAGES.update(eager)


class Block(nn.Module):
    offset: Tensor

    def __init__(self, shape: Shape, level: int, shift: int) -> None:
        super().__init__()
        c = shape.widths[level]
        heads = max(c // HEAD_DIM, 2)
        self.level, self.shift, self.positional = level, shift, level < shape.positional
        self.qkv = nn.Linear(c, heads * HEAD_DIM * (1 if self.positional else 3), bias=False)
        self.out = nn.Linear(heads * HEAD_DIM, c)
        self.fc1, self.fc2 = nn.Linear(c, shape.mlp * c), nn.Linear(shape.mlp * c, c)
        self.q_gain = nn.Parameter(torch.ones(HEAD_DIM)) if shape.qk_norm and not self.positional else None
        d = torch.arange(-7.0, 8)
        distance = (d[:, None] ** 2 + d**2).sqrt()  # heads start local, each with its own reach
        self.position = nn.Parameter(torch.stack([2 - distance * 0.5**i for i in range(heads)]).clamp(min=-5))
        i = torch.arange(WINDOW)
        self.register_buffer("offset", F.one_hot(i[:, None] - i + 7).float().view(64, 15), persistent=False)
        for layer in (self.out, self.fc2):
            layer.weight.data.mul_(0.1)
            layer.bias.data.zero_()

    def table(self) -> Tensor:
        """[head, query, key]: position[head, query y - key y + 7, query x - key x + 7]."""
        t = self.offset @ self.position @ self.offset.T
        return t.view(-1, 8, 8, 8, 8).permute(0, 1, 3, 2, 4).reshape(-1, 64, 64)

    def forward(self, x: Tensor) -> Tensor:
        x = STAGES["attend"](
            x,
            self.qkv.weight,
            self.table(),
            self.q_gain,
            self.out.weight,
            self.out.bias,
            self.shift,
            self.positional,
        )
        return STAGES["feed_forward"](x, self.fc1.weight, self.fc1.bias, self.fc2.weight, self.fc2.bias)


class Network(nn.Module):
    bayer_only = False
    look = "faithful"  # of an upscaler

    def __init__(self, shape: Shape, task: str = "denoise", guides: int = 0) -> None:
        super().__init__()
        self.shape, self.task, self.guides, c = shape, task, guides, shape.widths
        self.embed = nn.Conv2d(3, c[0], shape.embed, 2)
        self.hint = nn.Linear(2, c[0], bias=False)
        self.head = nn.ConvTranspose2d(c[0], 3, shape.head, 2, padding=shape.head // 2 - 1, bias=False)
        self.merge = nn.ModuleList(nn.Linear(4 * a, b) for a, b in pairwise(c))
        self.expand = nn.ModuleList(nn.Linear(b, 4 * a) for a, b in pairwise(c))

        def stage(level: int, count: int, first: int) -> nn.Sequential:
            """Within a level, blocks take turns at shifts 0 and 4."""
            return nn.Sequential(*(Block(shape, level, (first + i) % 2 * 4) for i in range(count)))

        self.down = nn.ModuleList(stage(level, n, 0) for level, n in enumerate(shape.down))
        self.up = nn.ModuleList(stage(level, n, shape.down[level]) for level, n in enumerate(shape.up))
        self.head.weight.data.mul_(0.05)
        self.hint.weight.data.zero_()
        if guides:
            self.guide = nn.Conv2d(3 * guides, c[0], shape.embed, 2, bias=False)
            self.guide.weight.data.zero_()

    def patches(self, x: Tensor, layer: nn.Conv2d, dtype: torch.dtype) -> Tensor:
        """A token for each 2x2 pixels of x, which is mirrored up to whole tokens of the coarsest level."""
        (_, _, h, w), unit, rim = x.shape, 2 ** len(self.shape.widths), self.shape.embed // 2 - 1
        x = (x * INPUT_GAIN).to(dtype)
        x = mirror_pad(mirror_pad(x, 2, rim, -h % unit + rim), 3, rim, -w % unit + rim)
        x = x.contiguous(memory_format=torch.channels_last)
        bias = None if layer.bias is None else layer.bias.to(dtype)
        return F.conv2d(x, layer.weight.to(dtype), bias, 2).permute(0, 2, 3, 1)

    def forward(
        self,
        image: Tensor,
        sigma: Tensor | None = None,
        dtype: torch.dtype = torch.float32,
        guides: Tensor | None = None,
    ) -> Tensor:
        """image: [batch, 3, y, x], 0..1. sigma: [batch], the noise's deviation, or 0 for blind.

        guides: [batch, 3 * guides, y, x], further RGB pictures. Each enters as its difference from the
        image, so leaving them out is the same as giving copies of the image.
        """
        h, w = image.shape[2:]
        x = self.patches(image - 0.5, self.embed, dtype)
        if sigma is not None:
            hint = (
                torch.stack([torch.ones_like(sigma), (sigma.clamp(min=1e-3) * 20).log()], 1)
                * (sigma > 0)[:, None]
            )
            x = x + self.hint(hint).to(dtype)[:, None, None]
        if guides is not None:
            x = x + self.patches(guides - image.repeat(1, self.guides, 1, 1), self.guide, dtype)
        x, skips = x.contiguous(), []
        for level, merge in enumerate(self.merge):
            x = self.down[level](x)
            skips.append(x)
            b, y, z, c = x.shape
            x = linear(
                x.view(b, y // 2, 2, z // 2, 2, c).transpose(2, 3).reshape(b, y // 2, z // 2, 4 * c), merge
            )
        x = self.down[-1](x)
        for level in reversed(range(len(skips))):
            b, y, z, _ = x.shape
            x = (
                linear(x, self.expand[level])
                .view(b, y, z, 2, 2, -1)
                .transpose(2, 3)
                .reshape(b, 2 * y, 2 * z, -1)
            )
            x = self.up[level](x + skips[level])
        change = F.conv_transpose2d(
            x.permute(0, 3, 1, 2), self.head.weight.to(dtype), None, 2, self.shape.head // 2 - 1
        )
        return image + change[:, :, :h, :w].float() / (4 * INPUT_GAIN)

    def macs_per_pixel(self) -> float:
        total = (self.embed.weight.numel() * (1 + self.guides) + self.head.weight.numel()) / 4
        for block in self.modules():
            if isinstance(block, Block):
                matrices = sum(m.weight.numel() for m in (block.qkv, block.out, block.fc1, block.fc2))
                attention = block.out.in_features * 64 * (1 if block.positional else 2)
                total += (matrices + attention) / 4 ** (block.level + 1)
        for level, (fine, coarse) in enumerate(pairwise(self.shape.widths)):
            total += 2 * fine * coarse / 4 ** (level + 1)  # the merge and the expand
        return total
