// The loop that measures the matrix units' ceiling.

// Each warp does 8 x 256 products of 16x8x16, on real weights: zeros would draw less power and run faster.
INLINE void only_multiply(uint member, DEVICE const uint4* weights, DEVICE uint* sink) {
    uint4 left = weights[member], right = weights[128 + member];
    float sums[8][4];
    EACH(chain, 8) EACH(i, 4) sums[chain][i] = chain;
#pragma unroll 4
    for (int step = 0; step < 256; step++) EACH(chain, 8) mma(sums[chain], left.x, left.y, left.z, left.w, right.x, right.y);
    float total = 0;
    EACH(chain, 8) EACH(i, 4) total += sums[chain][i];
    if (total == 1e30f) *sink = 1;
}
