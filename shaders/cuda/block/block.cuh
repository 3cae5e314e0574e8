// The fused block for sm_80 and newer.
#pragma once
#include "instructions.cuh"
#include "fused/fragments.h"

// Two strips share each weight that is loaded, where the registers allow it.
constexpr int STRIPS = WIDTH <= 96 ? 2 : 1;
constexpr int RESIDENT_BLOCKS = WIDTH <= 64 ? 6 : WIDTH <= 96 ? 4 : 2;

INLINE void window_barrier() { __syncthreads(); }

#include "fused/window.h"
#include "fused/block.h"

extern "C" __global__ void __launch_bounds__(32 * WARPS, RESIDENT_BLOCKS)
block(const __grid_constant__ Pass pass, const __grid_constant__ Layer layer, const __grid_constant__ Buffers buffers) {
    __shared__ uint4 memory[SHARED_CELLS];
    Window window{pass, layer, buffers, memory, {int(blockIdx.x), int(blockIdx.y)}};
    run_block(window);
}
