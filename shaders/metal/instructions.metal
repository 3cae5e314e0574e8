// What shaders/fused needs in order to be Metal. A uint holds two halves. Source that is compiled at run time
// cannot include files, so src/backend/metal/kernels.rs joins them.

#include <metal_stdlib>
#include <metal_simdgroup_matrix>
using namespace metal;

#define INLINE inline __attribute__((always_inline))
#define CONSTANT constant constexpr
#define DEVICE device
#define SHARED threadgroup
#define OWN thread
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

// Two would leave too few registers.
CONSTANT int STRIPS = 1;

struct Buffers {
    device const uint4* weights;
    device const float4* numbers;
    device uint4* arena;
    device const void* source;
};

// A lane holds two neighbours in a row of every 8x8 matrix. Bits 4, 2 and 1 of its index are the row, and bits
// 3 and 0 the pair. Metal does not promise that, but Apple's own MLX relies on it, and the first-use check
// would find out. The kernels number the lanes as CUDA does: 4 row + pair.
INLINE int lane_of(uint member) { return (member & 16) | (member & 6) << 1 | (member & 8) >> 2 | (member & 1); }
INLINE ushort holder_of(int row, int pair) { return (row & 4) << 2 | (row & 3) << 1 | (pair & 2) << 2 | (pair & 1); }

// Only a kernel is told a thread's place, so the window holds it.
#define OWN_PLACE                                       \
    uint member;                                        \
    INLINE int lane() const { return lane_of(member); } \
    INLINE uint warp_index() const { return member / 32; }

INLINE uint transposed(uint halves, int lane) {
    int row = lane / 4, first_column = lane % 4 * 2, shift = row % 2 * 16;
    uint low = simd_shuffle(halves, holder_of(first_column, row / 2));
    uint high = simd_shuffle(halves, holder_of(first_column + 1, row / 2));
    return (low >> shift & 0xffff) | high >> shift << 16;
}

// Four 8x8 matrices, so that their rows become the columns of a right operand.
INLINE uint4 as_columns(uint4 m, int lane) {
    return {transposed(m.x, lane), transposed(m.y, lane), transposed(m.z, lane), transposed(m.w, lane)};
}

// The next two inputs of a right operand are this many lanes on.
CONSTANT int INPUT_LANES = 8;

// An 8x8 matrix, so that its rows become those of a right operand.
INLINE uint as_rows(uint halves) { return halves; }

INLINE uint4 read_cached(device const uint4* place) { return *place; }
INLINE float4 read_cached(device const float4* place) { return *place; }
INLINE ushort read_cached(device const ushort* place) { return *place; }
INLINE uint4 read_once(device const uint4* cell) { return *cell; }
INLINE void write_once(device uint4* cell, uint4 value) { *cell = value; }
INLINE device const uint4* pinned(device const uint4* pointer) { return pointer; }
INLINE void window_barrier() { threadgroup_barrier(mem_flags::mem_threadgroup); }

// Over the four lanes that share a row.
INLINE float row_total(float share) {
    share += simd_shuffle_xor(share, ushort(1));
    return share + simd_shuffle_xor(share, ushort(8));
}

INLINE float saturate_unit(float x) { return saturate(x); }
INLINE float quick_exp2(float x) { return fast::exp2(x); }
INLINE float quick_rsqrt(float x) { return fast::rsqrt(x); }
INLINE float quick_reciprocal(float x) { return fast::divide(1.f, x); }

INLINE uint pack(float low, float high) { return as_type<uint>(half2{half(low), half(high)}); }

INLINE float2 unpack(uint halves) {
    half2 pair = as_type<half2>(halves);
    return {float(pair.x), float(pair.y)};
}

INLINE half gelu_of(half x) {
    half c = clamp(x, half(-2.f), half(2.f));
    return x * fma(c, fma(abs(c), half(-0.08108133f), half(0.41216981f)), half(0.5f));
}

INLINE uint gelu(uint halves) {
    half2 pair = as_type<half2>(halves);
    return as_type<uint>(half2{gelu_of(pair.x), gelu_of(pair.y)});
}

INLINE simdgroup_half8x8 matrix_of(uint halves) {
    half2 pair = as_type<half2>(halves);
    simdgroup_half8x8 operand;
    operand.thread_elements()[0] = pair.x;
    operand.thread_elements()[1] = pair.y;
    return operand;
}

// sums (16x8) += left (16x16) times right (16x8), as four products of 8x8.
INLINE void mma(thread float (&sums)[4], uint a0, uint a1, uint a2, uint a3, uint b0, uint b1) {
    EACH(h, 2) {
        simdgroup_float8x8 part;
        EACH(e, 2) part.thread_elements()[e] = sums[2 * h + e];
        simdgroup_multiply_accumulate(part, matrix_of(h == 0 ? a0 : a1), matrix_of(b0), part);
        simdgroup_multiply_accumulate(part, matrix_of(h == 0 ? a2 : a3), matrix_of(b1), part);
        EACH(e, 2) sums[2 * h + e] = part.thread_elements()[e];
    }
}
