// One Swin block on one window, with the embed, expand, merge or head next to it.
//
// A team of invocations owns a strip of the window's tokens, and works on it in fragments of 32 channels.
// fragments_matrix.glsl and fragments_plain.glsl give the same few operations on those fragments:
//   Sums   a fragment in f32, spread over the team's registers
//   Left   a fragment in f16, as the left operand of a product
//
// Shared memory: a team owns its rows of TOKENS and of SCRATCH. All teams write their rows of KEYS
// and VALUES between the two barriers of a head, and read every row after the second. The matrix
// kernels lay those three over TOKENS, which they need only before the first barrier of main() and
// after the second. A merge reads every row of TOKENS between two barriers of its own.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require

#ifdef PLAIN
#include "fragments_plain.glsl"
#else
#include "fragments_matrix.glsl"
#endif

#include "arithmetic.glsl"
#include "stream.glsl"
#include "window.glsl"
#include "entry.glsl"
#include "exit.glsl"

Sums project_normalised(uint fragment) {
    Sums projected = project(fragment, zeros());
    return QK_NORM ? product(projected, inverse_rms(product(projected, projected), 32)) : projected;
}

// A head's table has one 64x32 part for each half of the keys.
Sums table(uint head, uint keys) {
    return load_table(TABLE + (2 * head + keys) * 64);
}

Sums mix_by_position(uint head, uint fragment) {
    Sums values = project(fragment, zeros());
    barrier();
    store(values, VALUES, 0);
    barrier();
    Sums mixed = zeros();
    UNROLL for (uint keys = 0; keys < 2; keys++) mixed = times_values(to_left(table(head, keys)), keys, mixed);
    return mixed;
}

Sums mix_by_content(uint head, uint fragment) {
    Sums keys = project_normalised(fragment);
    barrier();
    store(keys, KEYS, 0);
    store(project(fragment + FRAGMENTS, zeros()), VALUES, 0);
    Left queries = to_left(product(project_normalised(fragment + 2 * FRAGMENTS), load_vector(Q_SCALE)));
    barrier();
    Sums logits[2], mixed = zeros(), total = zeros();
    EACH(half_index, 2, swap(logits)) logits[AT(half_index)] = times_keys(queries, half_index, table(head, half_index));
    EACH(half_index, 2, swap(logits)) {
        Left weight = to_left(clamped_exp(logits[AT(half_index)]));
        mixed = times_values(weight, half_index, mixed);
        total = add_row_sums(weight, total);
    }
    return quotient(mixed, total);
}

// A head's fragments are those of K, V and Q (or V alone), then those of the projection.
void attend() {
    const uint PARTS = POSITIONAL ? 1 : 3;
    normalise();
    add_bias(OUT_BIAS);
    [[dont_unroll]] for (uint head = 0; head < HEADS; head++) {
        uint fragment = ATTENTION_FRAGMENTS + head * (PARTS + 1) * FRAGMENTS;
        Sums mixed = POSITIONAL ? mix_by_position(head, fragment) : mix_by_content(head, fragment);
        add_to_stream(to_left(mixed), fragment + PARTS * FRAGMENTS);
    }
}

// 32 hidden channels at a time: their fragments of fc1, then those of fc2. Each part's first product is
// done a step early, so that it overlaps the GELU before it.
void feed_forward() {
    const uint LAST = HIDDEN / 32 - 1;
    normalise();
    add_bias(FC2_BIAS);
    Sums hidden = project(MLP_FRAGMENTS, load_vector(FC1_BIAS));
    [[dont_unroll]] for (uint part = 0; part < LAST; part++) {
        uint fragment = MLP_FRAGMENTS + part * 2 * FRAGMENTS;
        Left activated = gelu(hidden);
        hidden = project(fragment + 2 * FRAGMENTS, load_vector(FC1_BIAS + part + 1));
        add_to_stream(activated, fragment + FRAGMENTS);
    }
    add_to_stream(gelu(hidden), MLP_FRAGMENTS + (2 * LAST + 1) * FRAGMENTS);
}

void main() {
    if (EMBED) {
        embed();
    } else {
        read_tokens();
        if (EXPAND) expand();
    }
    barrier();
    attend();
    feed_forward();
    barrier();
    if (HEAD) {
        head();
    } else {
        write_tokens();
        if (MERGE) merge();
    }
}
