// The kernels' arguments, as src/backend/fused/arguments.rs and src/backend/cuda/network.rs lay them out.
#pragma once

using uint = unsigned;

// Tokens [y, x, channel] of a rectangle of the grid. A cell is a uint4 of eight halves.
struct FeatureMap {
    uint first_cell;
    int x, y, width, height;

    __device__ bool holds(int2 token) const { return uint(token.x - x) < width && uint(token.y - y) < height; }
    __device__ uint cell(int2 token, uint cells) const {
        return first_cell + ((token.y - y) * width + token.x - x) * cells;
    }
};

// A rectangle of interleaved RGB pixels whose rows are padded to four pixels.
struct Pixels {
    int x, y, width, height;

    __device__ uint index(int across, int down) const { return (down - y) * ((width + 3) & ~3) + across - x; }
};

struct Pass {
    int grid[2];
    int origin[2];  // the first token of the first window
    int picture[2];
    uint sample_bytes;
    uint first_fragment, first_run;
    Pixels source;
    FeatureMap tokens_in, parents, tokens_out;
};

// All that is not known when a kernel is compiled, which is for one width.
struct Layer {
    uint parent_fragments, hidden_fragments;
    uint positional, qk_norm, embed, expand, merge, head;
    // In fragments of 32x32 weights from first_fragment.
    uint attention_fragments, mlp_fragments, exit_fragments;
    // In runs of 32 floats from first_run.
    uint q_scale, table, out_bias, fc1_bias, fc2_bias, exit_bias;
};

struct Buffers {
    const uint4* weights;
    const uint4* warpgroup_weights;  // the same fragments in wgmma's order, on Hopper
    const float4* numbers;
    uint4* arena;
    const void* source;
    uint windows_across, windows_down;
};

constexpr uint PATCH_CELLS = 6;  // 4x4 RGB pixels

// On the 0..1 scale.
__device__ __forceinline__ float3 read_pixel(const void* source, uint pixel, uint sample_bytes) {
    if (sample_bytes == 1) {
        uchar3 p = static_cast<const uchar3*>(source)[pixel];
        return {p.x * (1.f / 255), p.y * (1.f / 255), p.z * (1.f / 255)};
    }
    if (sample_bytes == 2) {
        ushort3 p = static_cast<const ushort3*>(source)[pixel];
        return {p.x * (1.f / 65535), p.y * (1.f / 65535), p.z * (1.f / 65535)};
    }
    return static_cast<const float3*>(source)[pixel];
}
