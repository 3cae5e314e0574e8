// The last pass of the fused network, and the loop that measures the tensor cores' ceiling.
#include "block/instructions.cuh"
#include "fused/finish.h"
#include "fused/ceiling.h"

extern "C" __global__ void __launch_bounds__(128)
finish(const __grid_constant__ Finish args, const unsigned short* arena, const void* source, void* target, uint* not_finite) {
    write_pixels(args, {blockIdx.x, blockIdx.y}, threadIdx.x, arena, source, target, not_finite);
}

extern "C" __global__ void __launch_bounds__(128) ceiling(const uint4* weights, uint* sink) {
    only_multiply(threadIdx.x, weights, sink);
}
