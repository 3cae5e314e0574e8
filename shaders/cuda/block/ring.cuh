// A layer's weights on their way through shared memory. A stage is those of one head, or of 64 hidden channels.
// The last warp to finish with a stage starts the bulk copy that refills it.
// The kernel defines GROUPS and STAGES.
#pragma once

constexpr int STAGE_CELLS = 4 * FRAGMENTS * FRAGMENT_CELLS;
// Even the widest MLP fits, so no stage is ever refilled, and no warpgroup waits for another.
constexpr bool RESIDENT = STAGES >= HEADS + 2 * FRAGMENTS;

// Counts the bytes of a bulk copy. Its phase flips each time that all have arrived.
struct Arrivals {
    unsigned long long state;

    INLINE void prepare() {
        asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" :: "r"(shared_address(this)) : "memory");
    }
    INLINE void copy(void* to, const void* from, uint bytes) {
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: "r"(shared_address(this)), "r"(bytes) : "memory");
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                     :: "r"(shared_address(to)), "l"(from), "r"(bytes), "r"(shared_address(this)) : "memory");
    }
    INLINE void wait(uint phase) {
        asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1; @!done bra again; }"
                     :: "r"(shared_address(this)), "r"(phase) : "memory");
    }
};

struct Stages {
    uint4 cells[STAGES][STAGE_CELLS];
    Arrivals filled[STAGES];
    uint warps_done[STAGES];
};

struct Ring {
    Stages& stages;
    const uint4* weights;  // the layer's first head; its MLP follows the last
    uint steps_a_window, steps;
    uint step = 0;  // the oldest that is not released

    INLINE void fill(uint later_step) const {
        uint stage = later_step % STAGES;
        if (later_step < steps && lane() == 0) {
            stages.filled[stage].copy(stages.cells[stage], weights + later_step % steps_a_window * STAGE_CELLS, sizeof(stages.cells[0]));
        }
        __syncwarp();
    }

    // For all threads of the block, and a barrier among them.
    INLINE void start() {
        if (RESIDENT) steps = steps_a_window;
        if (threadIdx.x < STAGES) {
            stages.filled[threadIdx.x].prepare();
            stages.warps_done[threadIdx.x] = 0;
        }
        __syncthreads();
        if (warp_index() < STAGES) fill(warp_index());
        if (RESIDENT) for (uint stage = 0; stage < steps; stage++) stages.filled[stage].wait(0);
    }

    // The oldest stage, or the one after it.
    INLINE Weights acquire(uint ahead) const {
        uint stage = RESIDENT ? step + ahead : (step + ahead) % STAGES;
        if (!RESIDENT) stages.filled[stage].wait((step + ahead) / STAGES % 2);
        uint cell = shared_address(stages.cells) / 16 + stage * STAGE_CELLS;
        return {RESIDENT ? cell : uniform(cell)};
    }

    INLINE void release() {
        if (!RESIDENT) {
            uint before = 0;
            if (lane() == 0) before = atomicInc(stages.warps_done + step % STAGES, 4 * GROUPS - 1);
            if (__shfl_sync(~0u, before, 0) == 4 * GROUPS - 1) fill(step + STAGES);
        }
        step++;
    }

    INLINE void next_window() {
        if (RESIDENT) step = 0;
    }
};
