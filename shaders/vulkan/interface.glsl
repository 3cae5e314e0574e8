// The buffers and push constants that every shader shares.

// Tokens [y, x, channel] of a rectangle of the grid. `first_cell` counts uvec4s of the arena.
struct FeatureMap {
    uint first_cell;
    int x, y, width, height;
};

// A rectangle of interleaved RGB pixels whose rows are padded to four pixels.
struct Pixels {
    int x, y, width, height;
};

#ifndef OWN_PUSH_CONSTANTS
layout(push_constant, std430) uniform Pass {
    ivec2 grid;
    ivec2 origin;  // the first token of the first window
    ivec2 picture;
    uint sample_bytes;
    uint first_fragment;
    uint first_run;
    Pixels source;
    FeatureMap tokens_in;
    FeatureMap parents;
    FeatureMap tokens_out;
    uvec2 weights_address;  // for the matrix kernels
    uvec2 numbers_address;
} pass;
#endif

#ifndef WEIGHTS_ACCESS
#define WEIGHTS_ACCESS readonly
#endif
layout(binding = 0, std430) restrict WEIGHTS_ACCESS buffer Weights { uvec4 weights[]; };
layout(binding = 1, std430) restrict readonly buffer Numbers { vec4 numbers[]; };
layout(binding = 2, std430) restrict buffer Arena { uvec4 arena[]; };
layout(binding = 3, std430) restrict readonly buffer Source { uint source[]; };
layout(binding = 4, std430) restrict writeonly buffer Target { uint target[]; };
layout(binding = 5, std430) restrict writeonly buffer Status { uint not_finite; };

const uint PATCH_CELLS = 6;  // 4x4 RGB pixels

bool holds(FeatureMap map, ivec2 token) {
    return uint(token.x - map.x) < uint(map.width) && uint(token.y - map.y) < uint(map.height);
}

uint token_cell(FeatureMap map, ivec2 token, uint cells) {
    return map.first_cell + uint((token.y - map.y) * map.width + token.x - map.x) * cells;
}

uint pixel_index(Pixels area, ivec2 pixel) {
    return uint((pixel.y - area.y) * ((area.width + 3) & ~3) + pixel.x - area.x);
}

// The source pixel on the 0..1 scale. It has no branch, which would keep the next pixel's reads waiting.
vec3 read_pixel(Pixels area, ivec2 pixel, uint sample_bytes) {
    uvec3 byte = (3 * pixel_index(area, pixel) + uvec3(0, 1, 2)) * sample_bytes;
    uvec3 words = uvec3(source[byte.x / 4], source[byte.y / 4], source[byte.z / 4]);
    uint white = sample_bytes == 1 ? 0xffu : 0xffffu;
    vec3 integers = vec3((words >> (byte % 4 * 8)) & white) * (sample_bytes == 1 ? 1.0 / 255.0 : 1.0 / 65535.0);
    return mix(integers, uintBitsToFloat(words), bvec3(sample_bytes == 4));
}
