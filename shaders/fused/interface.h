// The fused kernels in this folder are compiled both as CUDA and as Metal, after that language's instructions:
// cuda/block/instructions.cuh or metal/instructions.metal. Metal has no lambdas, and wants to know where each
// pointer points: to the DEVICE's memory, to SHARED memory, or to a thread's OWN.
//
// These are their arguments, as src/backend/fused/arguments.rs lays them out.

// Tokens [y, x, channel] of a rectangle of the grid. A cell is a uint4 of eight halves.
struct FeatureMap {
    uint first_cell;
    int x, y, width, height;

    INLINE bool holds(int2 token) const { return uint(token.x - x) < width && uint(token.y - y) < height; }
    INLINE uint cell(int2 token, uint cells) const {
        return first_cell + ((token.y - y) * width + token.x - x) * cells;
    }
};

// A rectangle of interleaved RGB pixels whose rows are padded to four pixels.
struct Pixels {
    int x, y, width, height;

    INLINE uint index(int across, int down) const { return (down - y) * ((width + 3) & ~3) + across - x; }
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

CONSTANT uint PATCH_CELLS = 6;  // 4x4 RGB pixels

template <typename Sample>
struct Rgb { Sample r, g, b; };

// On the 0..1 scale.
INLINE Rgb<float> read_pixel(DEVICE const void* source, uint pixel, uint sample_bytes) {
    if (sample_bytes == 1) {
        DEVICE const Rgb<unsigned char>& p = static_cast<DEVICE const Rgb<unsigned char>*>(source)[pixel];
        return {p.r * (1.f / 255), p.g * (1.f / 255), p.b * (1.f / 255)};
    }
    if (sample_bytes == 2) {
        DEVICE const Rgb<unsigned short>& p = static_cast<DEVICE const Rgb<unsigned short>*>(source)[pixel];
        return {p.r * (1.f / 65535), p.g * (1.f / 65535), p.b * (1.f / 65535)};
    }
    DEVICE const Rgb<float>& p = static_cast<DEVICE const Rgb<float>*>(source)[pixel];
    return {p.r, p.g, p.b};
}
