// Element-wise arithmetic for the plain shaders, in f32.

Sums sum(Sums a, Sums b) {
    [[unroll]] for (uint p = 0; p < SUM_PARTS; p++) a[p] = a[p] + b[p];
    return a;
}

Sums product(Sums a, Sums b) {
    [[unroll]] for (uint p = 0; p < SUM_PARTS; p++) a[p] = a[p] * b[p];
    return a;
}

Sums add_squares(Sums total, Sums a) {
    [[unroll]] for (uint p = 0; p < SUM_PARTS; p++) {
        [[unroll]] for (uint i = 0; i < a[p].length(); i++) total[p][i] = fma(a[p][i], a[p][i], total[p][i]);
    }
    return total;
}

Sums quotient(Sums a, Sums row_values) {
    [[unroll]] for (uint p = 0; p < SUM_PARTS; p++) {
        [[unroll]] for (uint i = 0; i < a[p].length(); i++) a[p][i] *= 1.0 / row_values[p][i];
    }
    return a;
}

// One over the root mean square of each row, from what add_squares gave.
Sums inverse_rms(Sums squares, uint channels) {
    Sums scale = row_sums(squares);
    [[unroll]] for (uint p = 0; p < SUM_PARTS; p++) {
        [[unroll]] for (uint i = 0; i < scale[p].length(); i++) {
            scale[p][i] = inversesqrt(fma(scale[p][i], 1.0 / float(channels), NORM_EPSILON));
        }
    }
    return scale;
}

// The clamp is to 0..1, which GPUs fold into the multiply-add before it.
Sums clamped_exp(Sums logits) {
    const float LIMIT_LOG2 = LOGIT_LIMIT * LOG2_E;
    [[unroll]] for (uint p = 0; p < SUM_PARTS; p++) {
        [[unroll]] for (uint i = 0; i < logits[p].length(); i++) {
            float share = clamp(fma(logits[p][i], 0.5 / LOGIT_LIMIT, 0.5), 0.0, 1.0);
            logits[p][i] = exp2(fma(share, 2.0 * LIMIT_LOG2, -LIMIT_LOG2));
        }
    }
    return logits;
}

Left gelu(Sums sums) {
    [[unroll]] for (uint p = 0; p < SUM_PARTS; p++) {
        vec4 c = clamp(sums[p], -2.0, 2.0);
        sums[p] *= 0.5 + c * (GELU_SLOPE - GELU_BEND * abs(c));
    }
    return to_left(sums);
}
