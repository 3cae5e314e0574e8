// The arithmetic of a product's fragment. Each of the four SIMD-groups sums a quarter, as 4x4 blocks of 8x8.

enum { BLOCK = 8, QUARTER = FRAGMENT / 2, BLOCKS = QUARTER / BLOCK };

FUNCTION uint block_row(uint member, uint block) { return member / LANES / 2 * QUARTER + block * BLOCK; }
FUNCTION uint block_column(uint member, uint block) { return member / LANES % 2 * QUARTER + block * BLOCK; }

struct FragmentSums {
    simdgroup_float8x8 sums[BLOCKS][BLOCKS];

    void clear() {
        for (uint i = 0; i < BLOCKS; i++)
            for (uint j = 0; j < BLOCKS; j++) sums[i][j] = make_filled_simdgroup_matrix<float, 8, 8>(0.0f);
    }

    // The slices are [depth][row] and [depth][column], so the left one is transposed as it is loaded.
    template <typename SharedPointer>
    void add_product(SharedPointer left, SharedPointer right, uint member) {
        for (uint k = 0; k < SLICE; k += BLOCK) {
            simdgroup_float8x8 a[BLOCKS], b[BLOCKS];
            for (uint i = 0; i < BLOCKS; i++) {
                simdgroup_load(a[i], left + k * PITCH + block_row(member, i), ulong(PITCH), ulong2(0, 0), true);
                simdgroup_load(b[i], right + k * PITCH + block_column(member, i), ulong(PITCH));
            }
            for (uint i = 0; i < BLOCKS; i++)
                for (uint j = 0; j < BLOCKS; j++) simdgroup_multiply_accumulate(sums[i][j], a[i], b[j], sums[i][j]);
        }
    }

    template <typename SharedPointer>
    void store(SharedPointer staged, uint member) {
        for (uint i = 0; i < BLOCKS; i++)
            for (uint j = 0; j < BLOCKS; j++)
                simdgroup_store(sums[i][j], staged + block_row(member, i) * PITCH + block_column(member, j), ulong(PITCH));
    }
};
