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
    uint positional, qk_norm;
    uint pictures;  // that it embeds: none, the estimate, or that and its guides, side by side in the source
    uint expand, merge, head;
    // In fragments of 32x32 weights from first_fragment.
    uint attention_fragments, mlp_fragments, exit_fragments;
    // In runs of 32 floats from first_run.
    uint q_scale, table, out_bias, fc1_bias, fc2_bias, exit_bias;
};

CONSTANT uint PATCH_CELLS = 6;  // 4x4 RGB pixels

template <typename Sample>
struct Rgb { Sample r, g, b; };

template <int COUNT, typename Sample>
INLINE void read_scaled(OWN Rgb<float> (&pixels)[COUNT], DEVICE const Rgb<Sample>* source, OWN const uint (&places)[COUNT], float scale) {
    EACH(i, COUNT) {
        DEVICE const Rgb<Sample>& p = source[places[i]];
        pixels[i] = {p.r * scale, p.g * scale, p.b * scale};
    }
}

// On the 0..1 scale. With one branch for all of them, the reads do not wait for each other.
template <int COUNT>
INLINE void read_pixels(OWN Rgb<float> (&pixels)[COUNT], DEVICE const void* source, OWN const uint (&places)[COUNT], uint sample_bytes) {
    if (sample_bytes == 1) read_scaled(pixels, static_cast<DEVICE const Rgb<unsigned char>*>(source), places, 1.f / 255);
    else if (sample_bytes == 2) read_scaled(pixels, static_cast<DEVICE const Rgb<unsigned short>*>(source), places, 1.f / 65535);
    else read_scaled(pixels, static_cast<DEVICE const Rgb<float>*>(source), places, 1.f);
}
