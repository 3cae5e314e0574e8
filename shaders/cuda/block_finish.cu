// The last pass of the fused network, and the loop that measures the tensor cores' ceiling.
#include "block/instructions.cuh"

struct Finish {
    float mix[3][3];  // from the sum of the patches to the change that is applied
    uint sample_bytes;
    Pixels source, target;
    FeatureMap patches;
};

template <typename Sample>
INLINE void write_sample(void* target, uint at, float value, float white) {
    static_cast<Sample*>(target)[at] = Sample(__saturatef(value) * white + 0.5f);
}

// Adds up the head's overlapping patches, in a fixed order, and writes the pixels.
// A block of 64x2 threads covers 64x8 pixels.
extern "C" __global__ void __launch_bounds__(128)
finish(const __grid_constant__ Finish args, const unsigned short* arena, const void* source, void* target, uint* not_finite) {
    int x = args.target.x + 64 * blockIdx.x + threadIdx.x % 64;
    EACH(step, 4) {
        int y = args.target.y + 8 * blockIdx.y + threadIdx.x / 64 * 4 + step;
        if (x >= args.target.x + args.target.width || y >= args.target.y + args.target.height) return;
        // Token t covers pixels 2t - 1 to 2t + 2.
        float change[3] = {};
        EACH(dy, 2) EACH(dx, 2) {
            int2 token = {(x + 1) / 2 - dx, (y + 1) / 2 - dy};
            if (!args.patches.holds(token)) continue;
            uint at = 8 * args.patches.cell(token, PATCH_CELLS) + 3 * (4 * (y + 1 - 2 * token.y) + x + 1 - 2 * token.x);
            EACH(c, 3) change[c] += unpack(__ldg(arena + at + c)).x;
        }
        if (!isfinite(change[0] + change[1] + change[2])) *not_finite = 1;
        float3 pixel = read_pixel(source, args.source.index(x, y), args.sample_bytes);
        float noisy[3] = {pixel.x, pixel.y, pixel.z};
        EACH(c, 3) {
            float clean = noisy[c] + (args.mix[c][0] * change[0] + args.mix[c][1] * change[1] + args.mix[c][2] * change[2]);
            uint at = 3 * args.target.index(x, y) + c;
            if (args.sample_bytes == 1) write_sample<unsigned char>(target, at, clean, 255);
            if (args.sample_bytes == 2) write_sample<unsigned short>(target, at, clean, 65535);
            if (args.sample_bytes == 4) static_cast<float*>(target)[at] = clean;
        }
    }
}

// Each warp does 8 x 256 products of 16x8x16, on real weights: zeros would draw less power and run faster.
extern "C" __global__ void __launch_bounds__(128) ceiling(const uint4* weights, uint* sink) {
    uint4 left = weights[threadIdx.x], right = weights[128 + threadIdx.x];
    float sums[8][4];
    EACH(chain, 8) EACH(i, 4) sums[chain][i] = chain;
#pragma unroll 4
    for (int step = 0; step < 256; step++) EACH(chain, 8) mma(sums[chain], left.x, left.y, left.z, left.w, right.x, right.y);
    float total = 0;
    EACH(chain, 8) EACH(i, 4) total += sums[chain][i];
    if (total == 1e30f) *sink = 1;
}
