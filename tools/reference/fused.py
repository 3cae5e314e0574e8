"""The network's two stages as fused Triton kernels, for f16 square crops, and their check."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from . import kernels, network
from .launch import fold_mirrored, over_chunks, over_rows, over_windows, weight_gradients
from .network import HEAD_DIM, STAGES, WINDOW, Block, Shape

TOLERANCE = 0.05  # of a tensor's norm; rounding that moves a logit across its clamp costs about 0.01


class Attend(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, w: Tensor, table: Tensor, gain: Tensor, out_w: Tensor, out_b: Tensor, shift: int
    ) -> Tensor:
        w, out_w = w.half(), out_w.half()
        tokens, width = x.shape[:3].numel(), out_w.shape[1]
        units, qkv, mixed = (x.new_empty(tokens, n) for n in (x.shape[-1], len(w), width))
        y = torch.empty_like(x)
        over_rows(kernels.project_in, len(w), x, w, units, qkv)
        over_windows(kernels.attend, x, shift, qkv, table, gain, mixed)
        over_rows(kernels.project_out, width, x, mixed, out_w, out_b, y)
        ctx.save_for_backward(x, w, table, gain, out_w, units, qkv, mixed)
        ctx.shift = shift
        return y

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        x, w, table, gain, out_w, units, qkv, mixed = ctx.saved_tensors
        dy, dx, d_qkv = grads[0].contiguous().view_as(units), torch.empty_like(x), x.new_empty(4, *qkv.shape)
        d_table, d_gain = table.new_zeros(table.numel() + HEAD_DIM).split([table.numel(), HEAD_DIM])
        results = (d_qkv, d_table, d_gain)
        over_windows(kernels.attend_backward, x, ctx.shift, qkv, table, gain, dy @ out_w, *results, len(dy))
        if ctx.shift:
            fold_mirrored(d_qkv, x.shape[1], ctx.shift)
        over_rows(kernels.project_in_backward, len(w), x, w, d_qkv[0], dy, dx)
        d_w, _, d_out_w, d_out_b = weight_gradients((d_qkv[0], units), (dy, mixed))
        return dx, d_w, d_table.view_as(table), d_gain, d_out_w, d_out_b, None


class FeedForward(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
        w1, w2, y = w1.half(), w2.half(), torch.empty_like(x)
        units = torch.empty_like(x).flatten(0, 2)
        over_rows(kernels.feed_forward, len(w1), x, w1, b1, w2, b2, units, y)
        ctx.save_for_backward(x, units, w1, b1, w2)
        return y

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, ...]:
        x, units, w1, b1, w2 = ctx.saved_tensors
        dy, dx = grads[0].contiguous().view_as(units), torch.empty_like(x)
        hidden, d_raw = x.new_empty(2, len(dy), len(w1))
        over_chunks(kernels.hidden_backward, len(w1), units, w1, b1, w2, dy, hidden, d_raw)
        over_rows(kernels.project_in_backward, len(w1), x, w1, d_raw, dy, dx)
        return dx, *weight_gradients((d_raw, units), (dy, hidden))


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
    count, side, other_side, _ = x.shape
    if x.dtype != torch.float16 or count % 2 or side != other_side or side % WINDOW or side < 2 * WINDOW:
        raise ValueError("the fused kernels need an even number of f16 squares, of two or more whole windows")
    if positional:  # these logits have no clamp to keep their exponentials in range
        table, gain = table.log_softmax(-1), table.new_ones(HEAD_DIM)
    if gain is None:
        raise ValueError("the fused kernels need qk_norm")
    return Attend.apply(x.contiguous(), qkv, table.contiguous(), gain, out_w, out_b, shift)


def feed_forward(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
    return FeedForward.apply(x.contiguous(), w1, b1, w2, b2)


@contextmanager
def fused_stages() -> Iterator[None]:
    STAGES.update(attend=attend, feed_forward=feed_forward)
    try:
        yield
    finally:
        STAGES.update(attend=network.attend, feed_forward=network.feed_forward)


def results_of(block: Block, x: Tensor, dy: Tensor) -> dict[str, Tensor]:
    """The block's change and every gradient, less the residual path, which would hide errors."""
    x = x.detach().requires_grad_()
    names, parameters = zip(*block.named_parameters(), strict=True)
    y = block(x)
    dx, *grads = torch.autograd.grad(y, [x, *parameters], dy)
    return {"result": (y - x).detach(), "input": dx - dy} | dict(zip(names, grads, strict=True))


def check(shape: Shape, batch: int, side: int, device: torch.device) -> float:
    """Compares each kind of block with network.py in f32. Returns the worst error, or raises."""
    worst = 0.0
    for level, width in enumerate(shape.widths):
        for shift in (0, WINDOW // 2):
            block = Block(shape, level, shift).to(device)
            for parameter in block.parameters():
                parameter.data += torch.randn_like(parameter) * parameter.shape[-1] ** -0.5
            x, dy = torch.randn(2, batch, side >> level + 1, side >> level + 1, width, device=device).half()
            expected = results_of(block, x.float(), dy.float())
            with fused_stages():
                found = results_of(block, x, dy)
            for name, tensor in expected.items():
                error = ((found[name].float() - tensor).norm() / tensor.norm()).item()
                if not error < TOLERANCE:
                    raise ArithmeticError(f"width {width}, shift {shift}: {name} is off by {error:.3f}")
                worst = max(worst, error)
    return worst
