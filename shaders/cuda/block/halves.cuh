// Arithmetic on fragments in f16, two values an instruction.
#pragma once

constexpr float LOG2_E = 1.442695041f;

#define EACH_PAIR(left, h, pair) EACH(h, 2) EACH(j, 4) if (uint& pair = (&left.row[h].x)[j]; true)

INLINE uint times(uint a, uint b) {
    asm("mul.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

INLINE uint plus_square(uint sum, uint x) {
    asm("fma.rn.f16x2 %0, %1, %1, %0;" : "+r"(sum) : "r"(x));
    return sum;
}

// sums (16x32) += left (16x32) times right (32x32), in f16.
INLINE void multiply_add(Left& sums, const Left& left, const Right& right) {
    EACH(k, 2) EACH(j, 4) {
        const uint *upper = &left.row[0].x + 2 * k, *lower = &left.row[1].x + 2 * k, *column = &right.part[j].x + 2 * k;
        asm("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
            : "+r"((&sums.row[0].x)[j]), "+r"((&sums.row[1].x)[j])
            : "r"(upper[0]), "r"(lower[0]), "r"(upper[1]), "r"(lower[1]), "r"(column[0]), "r"(column[1]));
    }
}

INLINE Left product(Left left, Left other) {
    EACH_PAIR(left, h, pair) pair = times(pair, (&other.row[h].x)[j]);
    return left;
}

// Values are scaled down for their squares, which then hold any up to 1000.
INLINE Left head_norm(Left left) {
    constexpr uint EIGHTHS = 0x30003000;
    uint squares[2] = {}, scales[2];
    EACH_PAIR(left, h, pair) squares[h] = plus_square(squares[h], times(pair, EIGHTHS));
    EACH(h, 2) {
        float2 both = unpack(squares[h]);
        float scale = quick_rsqrt(row_total(both.x + both.y) * (64.f / 32) + NORM_EPSILON);
        scales[h] = pack(scale, scale);
    }
    EACH_PAIR(left, h, pair) pair = times(pair, scales[h]);
    return left;
}

// Of logits that have been multiplied by LOG2_E.
INLINE Left clamped_exp2(Left logits) {
    uint limit = pack(LOGIT_LIMIT * LOG2_E, LOGIT_LIMIT * LOG2_E);
    EACH_PAIR(logits, h, pair) pair = clamp_magnitude(pair, limit);
    EACH_PAIR(logits, h, pair) asm("ex2.approx.f16x2 %0, %0;" : "+r"(pair));
    return logits;
}
