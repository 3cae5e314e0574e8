"""Triton kernels for a block's two stages, forwards and backwards. launch.py launches them.

Activations are f16 rows, one for each token. A program of the row kernels takes ROWS tokens of C channels,
padded with zeros to SPAN, a power of two, and walks through the matrix's other side CHUNK at a time.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import math

import triton
import triton.language as tl

from . import network

EPS = tl.constexpr(network.EPS)
LOGIT_SCALE = tl.constexpr(network.HEAD_DIM**-0.5)
LOG2_E = tl.constexpr(math.log2(math.e))  # logits are kept in base 2, which the hardware exponentiates
LOGIT_LIMIT = tl.constexpr(network.LOGIT_LIMIT * math.log2(math.e))


@triton.jit
def load_rows(matrix: tl.tensor, rows: tl.tensor, C: tl.constexpr, SPAN: tl.constexpr) -> tl.tensor:
    c = tl.arange(0, SPAN)[None, :]
    return tl.load(matrix + rows[:, None] * C + c, c < C, 0.0)


@triton.jit
def store_rows(matrix: tl.tensor, rows: tl.tensor, x: tl.tensor, C: tl.constexpr, SPAN: tl.constexpr) -> None:
    c = tl.arange(0, SPAN)[None, :]
    tl.store(matrix + rows[:, None] * C + c, x.to(tl.float16), c < C)


@triton.jit
def load_columns(
    matrix: tl.tensor, columns: tl.tensor, WIDTH: tl.constexpr, C: tl.constexpr, SPAN: tl.constexpr
) -> tl.tensor:
    c = tl.arange(0, SPAN)[:, None]
    return tl.load(matrix + c * WIDTH + columns[None, :], c < C, 0.0)


@triton.jit
def normalise(x: tl.tensor, C: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """The RMS norm of each row, and the factor that gave it."""
    f = x.to(tl.float32)
    factor = tl.rsqrt(tl.sum(f * f, 1) / C + EPS)[:, None]
    return f * factor, factor


@triton.jit
def normalise_backward(x: tl.tensor, d_unit: tl.tensor, C: tl.constexpr) -> tl.tensor:
    unit, factor = normalise(x, C)
    return factor * (d_unit - unit * (tl.sum(d_unit * unit, 1) / C)[:, None])


@triton.jit
def add_residual(
    x: tl.tensor,
    bias: tl.tensor,
    y: tl.tensor,
    rows: tl.tensor,
    change: tl.tensor,
    C: tl.constexpr,
    SPAN: tl.constexpr,
) -> None:
    c = tl.arange(0, SPAN)
    total = change + tl.load(bias + c, c < C, 0.0)[None, :] + load_rows(x, rows, C, SPAN).to(tl.float32)
    store_rows(y, rows, total, C, SPAN)


@triton.jit
def gelu_gate(x: tl.tensor) -> tl.tensor:
    c = tl.clamp(x, -2.0, 2.0)
    return 0.5 + c * (0.41216981 - 0.08108133 * tl.abs(c))


@triton.jit
def feed_forward(
    x: tl.tensor,
    w1: tl.tensor,
    b1: tl.tensor,
    w2: tl.tensor,
    b2: tl.tensor,
    units: tl.tensor,
    y: tl.tensor,
    WIDTH: tl.constexpr,
    C: tl.constexpr,
    SPAN: tl.constexpr,
    ROWS: tl.constexpr,
    CHUNK: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    unit = normalise(load_rows(x, rows, C, SPAN), C)[0].to(tl.float16)
    store_rows(units, rows, unit, C, SPAN)
    change = tl.zeros((ROWS, SPAN), tl.float32)
    for start in range(0, WIDTH, CHUNK):
        j = start + tl.arange(0, CHUNK)
        raw = tl.dot(unit, tl.trans(load_rows(w1, j, C, SPAN))) + tl.load(b1 + j)[None, :]
        hidden = (raw * gelu_gate(raw)).to(tl.float16)
        change = tl.dot(hidden, tl.trans(load_columns(w2, j, WIDTH, C, SPAN)), change)
    add_residual(x, b2, y, rows, change, C, SPAN)


@triton.jit
def hidden_backward(
    units: tl.tensor,
    w1: tl.tensor,
    b1: tl.tensor,
    w2: tl.tensor,
    dy: tl.tensor,
    hidden: tl.tensor,
    d_raws: tl.tensor,
    tokens: tl.tensor,
    WIDTH: tl.constexpr,
    C: tl.constexpr,
    SPAN: tl.constexpr,
    ROWS: tl.constexpr,
    CHUNK: tl.constexpr,
) -> None:
    """Computes the hidden layer again, and its gradient. A program keeps one chunk of the weights."""
    j = tl.program_id(0) * CHUNK + tl.arange(0, CHUNK)
    first, second = tl.trans(load_rows(w1, j, C, SPAN)), load_columns(w2, j, WIDTH, C, SPAN)
    bias = tl.load(b1 + j)[None, :]
    for start in range(tl.program_id(1) * ROWS, tokens, tl.num_programs(1) * ROWS):
        rows = start + tl.arange(0, ROWS)
        raw = tl.dot(load_rows(units, rows, C, SPAN), first) + bias
        d_hidden = tl.dot(load_rows(dy, rows, C, SPAN), second)
        gate = gelu_gate(raw)
        slope = gate + tl.where(tl.abs(raw) < 2, raw * (0.41216981 - 2 * 0.08108133 * tl.abs(raw)), 0.0)
        at = rows[:, None] * WIDTH + j[None, :]
        tl.store(hidden + at, (raw * gate).to(tl.float16))
        tl.store(d_raws + at, (d_hidden * slope).to(tl.float16))


@triton.jit
def project_in(
    x: tl.tensor,
    w: tl.tensor,
    units: tl.tensor,
    qkv: tl.tensor,
    WIDTH: tl.constexpr,
    C: tl.constexpr,
    SPAN: tl.constexpr,
    ROWS: tl.constexpr,
    CHUNK: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    unit = normalise(load_rows(x, rows, C, SPAN), C)[0].to(tl.float16)
    store_rows(units, rows, unit, C, SPAN)
    for start in range(0, WIDTH, CHUNK):
        j = start + tl.arange(0, CHUNK)
        part = tl.dot(unit, tl.trans(load_rows(w, j, C, SPAN)))
        tl.store(qkv + rows[:, None] * WIDTH + j[None, :], part.to(tl.float16))


@triton.jit
def is_mirrored(i: tl.tensor, side: tl.tensor, shift: tl.tensor) -> tl.tensor:
    """Whether a window that hangs over the edge reads this row or column a second time."""
    edge = tl.minimum(i, side - 1 - i)
    return (edge >= 1) & (edge <= shift)


@triton.jit(do_not_specialize=["side", "shift"])
def fold_mirrored(
    planes: tl.tensor, side: tl.tensor, shift: tl.tensor, WIDTH: tl.constexpr, ROWS: tl.constexpr
) -> None:
    """Adds the four planes that attend_backward wrote into the first."""
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    plane = tl.num_programs(0) * (ROWS * WIDTH)
    in_x = is_mirrored(rows % side, side, shift)[:, None]
    in_y = is_mirrored(rows // side % side, side, shift)[:, None]
    at = planes + rows[:, None] * WIDTH + tl.program_id(1) * 32 + tl.arange(0, 32)[None, :]
    total = tl.load(at, in_x | in_y, 0.0) + tl.load(at + plane, in_x, 0.0)
    total += tl.load(at + 2 * plane, in_y, 0.0) + tl.load(at + 3 * plane, in_x & in_y, 0.0)
    tl.store(at, total, in_x | in_y)


@triton.jit
def project_in_backward(
    x: tl.tensor,
    w: tl.tensor,
    d_projected: tl.tensor,
    dy: tl.tensor,
    dx: tl.tensor,
    WIDTH: tl.constexpr,
    C: tl.constexpr,
    SPAN: tl.constexpr,
    ROWS: tl.constexpr,
    CHUNK: tl.constexpr,
) -> None:
    """For either stage, y = x + f(w normalise(x)), given the gradient of f's input."""
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    d_unit = tl.zeros((ROWS, SPAN), tl.float32)
    for start in range(0, WIDTH, CHUNK):
        j = start + tl.arange(0, CHUNK)
        part = tl.load(d_projected + rows[:, None] * WIDTH + j[None, :])
        d_unit = tl.dot(part, load_rows(w, j, C, SPAN), d_unit)
    d_x = normalise_backward(load_rows(x, rows, C, SPAN), d_unit.to(tl.float16), C)
    store_rows(dx, rows, d_x + load_rows(dy, rows, C, SPAN), C, SPAN)


@triton.jit
def project_out(
    x: tl.tensor,
    mixed: tl.tensor,
    w: tl.tensor,
    bias: tl.tensor,
    y: tl.tensor,
    WIDTH: tl.constexpr,
    C: tl.constexpr,
    SPAN: tl.constexpr,
    ROWS: tl.constexpr,
    CHUNK: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    change = tl.zeros((ROWS, SPAN), tl.float32)
    for start in range(0, WIDTH, CHUNK):
        j = start + tl.arange(0, CHUNK)
        part = tl.load(mixed + rows[:, None] * WIDTH + j[None, :])
        change = tl.dot(part, tl.trans(load_columns(w, j, WIDTH, C, SPAN)), change)
    add_residual(x, bias, y, rows, change, C, SPAN)


@triton.jit
def weight_gradient(
    d_out: tl.tensor,
    inputs: tl.tensor,
    d_weight: tl.tensor,
    d_bias: tl.tensor,
    tokens: tl.tensor,
    OUT: tl.constexpr,
    IN: tl.constexpr,
    TILE_IN: tl.constexpr,
) -> None:
    """Of a linear layer. A program sums 64 x TILE_IN of the matrix over its share of the tokens."""
    o = tl.program_id(0) * 64 + tl.arange(0, 64)
    i = tl.program_id(1) * TILE_IN + tl.arange(0, TILE_IN)
    weight, bias = tl.zeros((64, TILE_IN), tl.float32), tl.zeros((64, 16), tl.float32)
    ones = tl.full((64, 16), 1, tl.float16)  # the matrix unit sums across rows faster than the threads
    for start in range(tl.program_id(2) * 64, tokens, tl.num_programs(2) * 64):
        rows = start + tl.arange(0, 64)[:, None]
        d = tl.trans(tl.load(d_out + rows * OUT + o[None, :], o[None, :] < OUT, 0.0))
        weight = tl.dot(d, tl.load(inputs + rows * IN + i[None, :], i[None, :] < IN, 0.0), weight)
        bias = tl.dot(d, ones, bias)
    inside = (o[:, None] < OUT) & (i[None, :] < IN)
    tl.atomic_add(d_weight + o[:, None] * IN + i[None, :], weight, inside, sem="relaxed")
    if tl.program_id(1) == 0:
        tl.atomic_add(d_bias + o, tl.max(bias, 1), o < OUT, sem="relaxed")


@triton.jit
def window_tokens(window: tl.tensor, side: tl.tensor, shift: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """The row of each token, and how it was mirrored: 0 not at all, 1 in x, 2 in y, 3 in both."""
    across = (side + 2 * shift) // 8
    i = tl.arange(0, 64)
    x = window % across * 8 + i % 8 - shift
    y = window // across % across * 8 + i // 8 - shift
    read_x = tl.minimum(tl.abs(x), 2 * side - 2 - x)
    read_y = tl.minimum(tl.abs(y), 2 * side - 2 - y)
    rows = (window // (across * across) * side + read_y) * side + read_x
    return rows[:, None], ((read_x != x).to(tl.int32) + 2 * (read_y != y).to(tl.int32))[:, None]


@triton.jit
def softmax(logits: tl.tensor) -> tl.tensor:
    e = tl.exp2(logits)
    return e * (1 / tl.sum(e, 1))[:, None]


@triton.jit
def clamp_logits(logits: tl.tensor) -> tl.tensor:
    return tl.clamp(logits, -LOGIT_LIMIT, LOGIT_LIMIT)


@triton.jit
def table_offsets() -> tl.tensor:
    i = tl.arange(0, 64)
    return tl.program_id(0) * 4096 + i[:, None] * 64 + i[None, :]


@triton.jit(do_not_specialize=["windows", "side", "shift"])
def attend(
    qkv: tl.tensor,
    tables: tl.tensor,
    gains: tl.tensor,
    mixed: tl.tensor,
    windows: tl.tensor,
    side: tl.tensor,
    shift: tl.tensor,
    WIDTH: tl.constexpr,
    PARTS: tl.constexpr,
) -> None:
    """A program takes one head of several windows. PARTS is 3, or 1 where there are values alone."""
    channels = tl.program_id(0) * 32 + tl.arange(0, 32)[None, :]
    table = tl.load(tables + table_offsets()) * LOG2_E
    gain = tl.load(gains + tl.arange(0, 32))[None, :] * LOGIT_SCALE
    for window in tl.range(tl.program_id(1), windows, tl.num_programs(1), num_stages=3):
        rows, mirrored = window_tokens(window, side, shift)
        at = qkv + rows * (PARTS * WIDTH) + channels
        v = tl.load(at + (PARTS - 1) * WIDTH)
        if PARTS == 3:
            q = (normalise(tl.load(at), 32)[0] * (gain * LOG2_E)).to(tl.float16)
            k = normalise(tl.load(at + WIDTH), 32)[0].to(tl.float16)
            weights = softmax(clamp_logits(tl.dot(q, tl.trans(k)) + table))
        else:
            weights = softmax(table)
        result = tl.dot(weights.to(tl.float16), v)
        tl.store(mixed + rows * WIDTH + channels, result.to(tl.float16), mirrored == 0)


@triton.jit(do_not_specialize=["windows", "side", "shift"])
def attend_backward(
    qkv: tl.tensor,
    tables: tl.tensor,
    gains: tl.tensor,
    d_mixed: tl.tensor,
    d_qkv: tl.tensor,
    d_tables: tl.tensor,
    d_gains: tl.tensor,
    tokens: tl.tensor,
    windows: tl.tensor,
    side: tl.tensor,
    shift: tl.tensor,
    WIDTH: tl.constexpr,
    PARTS: tl.constexpr,
) -> None:
    """d_qkv has a plane for each way of mirroring, so that no two windows write to one place."""
    channels = tl.program_id(0) * 32 + tl.arange(0, 32)[None, :]
    table = tl.load(tables + table_offsets()) * LOG2_E
    gain = tl.load(gains + tl.arange(0, 32))[None, :] * LOGIT_SCALE
    d_table, d_gain = tl.zeros((64, 64), tl.float32), tl.zeros((64, 32), tl.float32)
    for window in tl.range(tl.program_id(1), windows, tl.num_programs(1), num_stages=3):
        rows, mirrored = window_tokens(window, side, shift)
        at = qkv + rows * (PARTS * WIDTH) + channels
        to = d_qkv + (mirrored * tokens + rows) * (PARTS * WIDTH) + channels
        v = tl.load(at + (PARTS - 1) * WIDTH)
        d_result = tl.load(d_mixed + rows * WIDTH + channels, mirrored == 0, 0.0)
        if PARTS == 3:
            raw_q, raw_k = tl.load(at), tl.load(at + WIDTH)
            unit_q = normalise(raw_q, 32)[0]
            q, k = (unit_q * (gain * LOG2_E)).to(tl.float16), normalise(raw_k, 32)[0].to(tl.float16)
            logits = tl.dot(q, tl.trans(k)) + table
            weights = softmax(clamp_logits(logits))
        else:
            weights = softmax(table)
        dv = tl.dot(tl.trans(weights.to(tl.float16)), d_result)
        tl.store(to + (PARTS - 1) * WIDTH, dv.to(tl.float16))
        d_weights = tl.dot(d_result, tl.trans(v))
        d_logits = weights * (d_weights - tl.sum(weights * d_weights, 1)[:, None])
        if PARTS == 3:
            d_logits = tl.where(tl.abs(logits) <= LOGIT_LIMIT, d_logits, 0.0)
            dq, dk = tl.dot(d_logits.to(tl.float16), k), tl.dot(tl.trans(d_logits.to(tl.float16)), q)
            d_gain += dq * unit_q
            tl.store(to, normalise_backward(raw_q, dq * gain, 32).to(tl.float16))
            tl.store(to + WIDTH, normalise_backward(raw_k, dk * (1 / LOG2_E), 32).to(tl.float16))
        d_table += d_logits
    tl.atomic_add(d_tables + table_offsets(), d_table, sem="relaxed")
    tl.atomic_add(d_gains + tl.arange(0, 32), tl.sum(d_gain, 0) * LOGIT_SCALE, sem="relaxed")
