// The fused block for Hopper, on layers with content attention.
//
// One thread block stays on each multiprocessor. Its warpgroups take a window each, and share a ring of
// stages in shared memory: a stage is the weights of one head, or of 64 hidden channels. The last warp
// to finish with a stage starts the bulk copies that refill it.
#pragma once
#include "warpgroup.cuh"

constexpr int STRIPS = 1;
// As many warpgroups as the registers allow.
constexpr int GROUPS = WIDTH <= 64 ? 4 : WIDTH <= 128 ? 3 : 2;
constexpr int STAGES = 3;

INLINE int group() { return threadIdx.x / 128; }
INLINE void window_barrier() { asm volatile("bar.sync %0, 128;" :: "r"(1 + group()) : "memory"); }

#include "fused/window.h"

constexpr int STAGE_FRAGMENTS = 4 * FRAGMENTS;

struct Shared {
    uint4 stages[STAGES][STAGE_FRAGMENTS * FRAGMENT_CELLS];
    uint4 windows[GROUPS][SHARED_CELLS];
    Arrivals filled[STAGES];
    uint warps_done[STAGES];
};

// Read by the host, since a kernel can declare no more than 48 KB for itself.
extern "C" __device__ const uint shared_bytes = sizeof(Shared);

struct Ring {
    Shared& shared;
    const uint4* weights;  // the layer's first head; its MLP follows the last
    uint steps_a_window, steps;
    uint step = 0;

    // Puts side by side the fragments that one instruction multiplies by: K, V and Q, or two columns of fc1.
    INLINE void fill(uint later_step) const {
        if (later_step >= steps) return;
        uint stage = later_step % STAGES, part = later_step % steps_a_window;
        uint column = lane() / FRAGMENTS, k = lane() % FRAGMENTS;
        uint place_in_head = column < 3 ? 3 * k + column : lane();
        uint place_in_mlp = column % 2 == 0 ? 2 * k + column / 2 : (2 + column / 2) * FRAGMENTS + k;
        uint place = part < HEADS ? place_in_head : place_in_mlp;
        if (lane() == 0) shared.filled[stage].expect(sizeof(shared.stages[0]));
        __syncwarp();
        if (lane() < STAGE_FRAGMENTS) {
            const uint4* from = weights + (part * STAGE_FRAGMENTS + lane()) * FRAGMENT_CELLS;
            shared.filled[stage].copy(shared.stages[stage] + place * FRAGMENT_CELLS, from, FRAGMENT_CELLS * sizeof(uint4));
        }
        __syncwarp();
    }

    INLINE const uint4* acquire() const {
        shared.filled[step % STAGES].wait(step / STAGES % 2);
        return shared.stages[step % STAGES];
    }

    INLINE void release() {
        uint before = 0;
        if (lane() == 0) before = atomicInc(shared.warps_done + step % STAGES, 4 * GROUPS - 1);
        if (__shfl_sync(~0u, before, 0) == 4 * GROUPS - 1) fill(step + STAGES);
        step++;
    }
};

INLINE void attend(Window& window, Ring& ring) {
#pragma unroll 1
    for (int head = 0; head < HEADS; head++) {
        const uint4* fragments = ring.acquire();
        Sums sums[3] = {};
        warpgroup_multiply_add(sums, window.normed[0], fragments);
        window.share_keys(head, 0, sums[0]);
        window.share_values(head, 0, sums[1]);
        Left queries = window.to_queries(sums[2]);
        window_barrier();
        Left mixed[1] = {window.mix_by_content(head, 0, queries)};
        warpgroup_multiply_add(window.stream[0], mixed, fragments + 3 * FRAGMENTS * FRAGMENT_CELLS);
        ring.release();
    }
}

INLINE void feed_forward(Window& window, Ring& ring) {
#pragma unroll 1
    for (uint part = 0; part < window.layer.hidden_fragments; part += 2) {
        Sums sums[2];
        EACH(i, 2) sums[i] = window.vector_at(window.layer.fc1_bias + part + i);
        const uint4* fragments = ring.acquire();
        warpgroup_multiply_add(sums, window.normed[0], fragments);
        Left hidden[2] = {gelu(to_left(sums[0])), gelu(to_left(sums[1]))};
        warpgroup_multiply_add(window.stream[0], hidden, fragments + 2 * FRAGMENTS * FRAGMENT_CELLS);
        ring.release();
    }
}

extern "C" __global__ void __launch_bounds__(128 * GROUPS, 1)
block(const __grid_constant__ Pass pass, const __grid_constant__ Layer layer, const __grid_constant__ Buffers buffers) {
    extern __shared__ __align__(128) uint4 memory[];
    Shared& shared = *reinterpret_cast<Shared*>(memory);
    uint windows = buffers.windows_across * buffers.windows_down, first = blockIdx.x * GROUPS, stride = gridDim.x * GROUPS;
    if (first >= windows) return;
    uint rounds = (windows - first + stride - 1) / stride, steps_a_window = HEADS + layer.hidden_fragments / 2;
    const uint4* weights = buffers.warpgroup_weights + (pass.first_fragment + layer.attention_fragments) * FRAGMENT_CELLS;
    Ring ring{shared, weights, steps_a_window, rounds * steps_a_window};
    if (threadIdx.x < STAGES) {
        shared.filled[threadIdx.x].prepare();
        shared.warps_done[threadIdx.x] = 0;
    }
    __syncthreads();
    if (threadIdx.x < 32 * STAGES) ring.fill(threadIdx.x / 32);

    for (uint round = 0; round < rounds; round++) {
        // A warpgroup past the end repeats the last window, since the ring counts on it.
        uint index = min(first + round * stride + group(), windows - 1);
        int2 place = {int(index % buffers.windows_across), int(index / buffers.windows_across)};
        Window window{pass, layer, buffers, shared.windows[group()], place};
        window.enter();
        window.normalise(layer.out_bias);
        window_barrier();
        attend(window, ring);
        window.normalise(layer.fc2_bias);
        feed_forward(window, ring);
        window.leave();
    }
}
