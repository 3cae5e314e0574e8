// The tensor kernels as CUDA: the prelude that shaders/tensor/ needs, and then those files.

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long long u64;

#define FUNCTION __device__ __forceinline__
#define DEVICE
#define SHARED __shared__ __align__(16)
#define IN(binding, type, name) const type* __restrict__ name
#define OUT(binding, type, name) type* __restrict__ name
#define KERNEL(name, Args, ...) \
    extern "C" __global__ void __launch_bounds__(GROUP_SIZE) name(const Args args, __VA_ARGS__)
#define GROUP blockIdx.x
#define MEMBER threadIdx.x

#include "tensor/common.h"

FUNCTION void group_barrier() { __syncthreads(); }
FUNCTION float float_of_bits(uint bits) { return __uint_as_float(bits); }
FUNCTION uint bits_of_float(float value) { return __float_as_uint(value); }

#ifdef __CUDA_ARCH__  // the tests' stand-in brings its own pair
FUNCTION float float_of_f16(ushort bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

FUNCTION ushort f16_of_float(float value) {
    ushort bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}
#endif

FUNCTION float team_sum(float value) {
    for (int reach = LANES / 2; reach > 0; reach /= 2) value += __shfl_xor_sync(~0u, value, reach);
    return value;
}

FUNCTION float team_max(float value) {
    for (int reach = LANES / 2; reach > 0; reach /= 2) value = fmax(value, __shfl_xor_sync(~0u, value, reach));
    return value;
}

// Each thread sums 8x4 values of the fragment, in f32: the tensor cores would round the factors to 11 bits.
struct FragmentSums {
    enum { ROWS = 8, COLUMNS = 4, ACROSS = FRAGMENT / COLUMNS };
    float4 sums[ROWS];

    FUNCTION void clear() {
#pragma unroll
        for (int row = 0; row < ROWS; row++) sums[row] = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
    }

    // The slices are [depth][row] and [depth][column].
    FUNCTION void add_product(const float* left, const float* right, uint member) {
#pragma unroll
        for (int k = 0; k < SLICE; k++) {
            const float4* mine = (const float4*)(left + k * PITCH + member / ACROSS * ROWS);
            float4 upper = mine[0], lower = mine[1];
            float a[ROWS] = {upper.x, upper.y, upper.z, upper.w, lower.x, lower.y, lower.z, lower.w};
            float4 b = *(const float4*)(right + k * PITCH + member % ACROSS * COLUMNS);
#pragma unroll
            for (int row = 0; row < ROWS; row++) {
                sums[row].x += a[row] * b.x;
                sums[row].y += a[row] * b.y;
                sums[row].z += a[row] * b.z;
                sums[row].w += a[row] * b.w;
            }
        }
    }

    FUNCTION void store(float* fragment, uint member) {
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            *(float4*)(fragment + (member / ACROSS * ROWS + row) * PITCH + member % ACROSS * COLUMNS) = sums[row];
    }
};

#include "tensor/values.h"
#include "tensor/rows.h"
#include "tensor/sums.h"
#include "tensor/adam.h"
#include "tensor/random.h"
#include "tensor/product.h"
