// The fused block for sm_80 and newer.
//
// Each warp reads the weights for itself, through the first-level cache. Sums that only become operands are made in
// f16, which saves registers and conversions, and on a GeForce card half of the tensor cores' time.
#pragma once
#include "instructions.cuh"
#include "fused/fragments.h"
#include "halves.cuh"

// Two strips share each weight that is loaded. With the stream in f32, their registers would leave room for too few warps.
constexpr int STRIPS = 2;
constexpr bool HALF_STREAM = WIDTH > 32;
constexpr int RESIDENT_BLOCKS = WIDTH <= 64 ? 8 : 4;

INLINE void window_barrier() { __syncthreads(); }

#include "fused/window.h"

constexpr int COLUMN_CELLS = FRAGMENTS * FRAGMENT_CELLS;

struct Block {
    Window& window;
    Left half_stream[STRIPS][FRAGMENTS];

    INLINE void normalise(uint then_add_bias) {
        window.normalise(then_add_bias);
        if (HALF_STREAM) EACH(s, STRIPS) EACH(t, FRAGMENTS) half_stream[s][t] = to_left(window.stream[s][t]);
    }

    INLINE void give_stream_back() {
        if (HALF_STREAM) EACH(s, STRIPS) EACH(t, FRAGMENTS) window.stream[s][t] = to_sums(half_stream[s][t]);
    }

    INLINE void project(Left (&sums)[STRIPS], const uint4* first) const {
        EACH(t, FRAGMENTS) {
            Right right = load_weights(first + t * FRAGMENT_CELLS);
            EACH(s, STRIPS) multiply_add(sums[s], window.normed[s][t], right);
        }
    }

    INLINE void add_to_stream(const Left (&left)[STRIPS], const uint4* first) {
        EACH(t, FRAGMENTS) {
            Right right = load_weights(first + t * FRAGMENT_CELLS);
            EACH(s, STRIPS) {
                if (HALF_STREAM) multiply_add(half_stream[s][t], left[s], right);
                else multiply_add(window.stream[s][t], left[s], right);
            }
        }
    }

    // A head's fragments are those of K, V and Q (or V alone), then those of the projection.
    template <bool POSITIONAL>
    INLINE void attend() {
        constexpr int PARTS = POSITIONAL ? 1 : 3;
#pragma unroll 1
        for (int head = 0; head < HEADS; head++) {
            const uint4* first = pinned(window.weights(window.layer.attention_fragments + head * (PARTS + 1) * FRAGMENTS));
            Left queries[STRIPS], mixed[STRIPS];
            EACH(part, PARTS) {
                Left sums[STRIPS] = {};
                project(sums, first + part * COLUMN_CELLS);
                EACH(s, STRIPS) {
                    bool are_values = POSITIONAL || part == 1;
                    if (!are_values && window.layer.qk_norm) sums[s] = head_norm(sums[s]);
                    if (are_values) window.share_values(head, s, sums[s]);
                    else if (part == 0) window.share_keys(head, s, sums[s]);
                    else queries[s] = product(sums[s], to_left(window.vector_at(window.layer.q_scale)));
                }
            }
            window_barrier();
            EACH(s, STRIPS) {
                mixed[s] = POSITIONAL ? window.mix_by_position(head, s) : window.mix_by_content(head, s, queries[s]);
                // Or the compiler would keep all keys and values in registers for the next strip, and spill the stream.
                __syncwarp();
            }
            add_to_stream(mixed, first + PARTS * COLUMN_CELLS);
        }
    }

    // 32 hidden channels at a time: their fragments of fc1, then those of fc2.
    INLINE void feed_forward() {
        const uint4* first = pinned(window.weights(window.layer.mlp_fragments));
#pragma unroll 1
        for (uint part = 0; part < window.layer.hidden_fragments; part++, first += 2 * COLUMN_CELLS) {
            Left bias = to_left(window.vector_at(window.layer.fc1_bias + part)), hidden[STRIPS];
            EACH(s, STRIPS) hidden[s] = bias;
            project(hidden, first);
            EACH(s, STRIPS) hidden[s] = gelu(hidden[s]);
            add_to_stream(hidden, first + COLUMN_CELLS);
        }
    }

    INLINE void run() {
        window.enter();
        normalise(window.layer.out_bias);
        window.layer.positional ? attend<true>() : attend<false>();
        give_stream_back();
        normalise(window.layer.fc2_bias);
        feed_forward();
        give_stream_back();
        window.leave();
    }
};

extern "C" __global__ void __launch_bounds__(32 * WARPS, RESIDENT_BLOCKS)
block(const __grid_constant__ Pass pass, const __grid_constant__ Layer layer, const __grid_constant__ Buffers buffers) {
    __shared__ uint4 memory[SHARED_CELLS];
    Window window{pass, layer, buffers, memory, {int(blockIdx.x), int(blockIdx.y)}};
    Block{window}.run();
}
