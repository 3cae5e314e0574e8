// Adds up the head's overlapping patches, in a fixed order, and writes the pixels.
// An invocation handles four pixels of a row, which fill whole words in every format.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
#define OWN_PUSH_CONSTANTS
#include "interface.glsl"

layout(local_size_x = 16, local_size_y = 8) in;

layout(push_constant, std430) uniform Finish {
    float mix_rows[9];  // from the sum of the patches to the change that is applied
    uint sample_bytes;
    Pixels source;
    Pixels target;
    FeatureMap patches;
    int first_row;  // of the target; those above it are left alone
} finish;

// Line `line` of a token's patch, or zeros for a token outside the grid.
mat4x3 patch_line(ivec2 token, uint line) {
    if (!holds(finish.patches, token)) return mat4x3(0);
    uint cell = token_cell(finish.patches, token, PATCH_CELLS) + line * 3 / 2;
    uvec4 a = arena[cell], b = arena[cell + 1];
    uvec4 first = line % 2 == 0 ? a : uvec4(a.zw, b.xy);
    uvec2 last = line % 2 == 0 ? b.xy : b.zw;
    return mat4x3(unpackHalf2x16(first.x), unpackHalf2x16(first.y), unpackHalf2x16(first.z),
                  unpackHalf2x16(first.w), unpackHalf2x16(last.x), unpackHalf2x16(last.y));
}

void write_pixels(uint first_pixel, mat4x3 p) {
    vec4 samples[3] = {vec4(p[0], p[1].r), vec4(p[1].gb, p[2].rg), vec4(p[2].b, p[3])};
    uint word = first_pixel / 4 * 3 * finish.sample_bytes;
    [[unroll]] for (uint i = 0; i < 3; i++) {
        if (finish.sample_bytes == 1) {
            uvec4 bytes = uvec4(clamp(samples[i], 0.0, 1.0) * 255.0 + 0.5);
            target[word + i] = bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24;
        } else if (finish.sample_bytes == 2) {
            uvec4 shorts = uvec4(clamp(samples[i], 0.0, 1.0) * 65535.0 + 0.5);
            target[word + 2 * i] = shorts.x | shorts.y << 16;
            target[word + 2 * i + 1] = shorts.z | shorts.w << 16;
        } else {
            [[unroll]] for (uint j = 0; j < 4; j++) target[word + 4 * i + j] = floatBitsToUint(samples[i][j]);
        }
    }
}

void main() {
    ivec2 place = ivec2(gl_GlobalInvocationID.xy) * ivec2(4, 1) + ivec2(0, finish.first_row);
    if (place.x >= finish.target.width || place.y >= finish.target.height) return;
    ivec2 pixel = place + ivec2(finish.target.x, finish.target.y);

    // Token t covers pixels 2t - 1 to 2t + 2. These six sums start at an odd pixel.
    ivec2 token = (pixel + 1) / 2;
    uint line = uint(pixel.y + 1) % 2;
    mat4x3 lines[4];
    [[unroll]] for (int i = 0; i < 4; i++) {
        lines[i] = patch_line(token + ivec2(i - 1, 0), line) + patch_line(token + ivec2(i - 1, -1), line + 2);
    }
    vec3 sums[6];
    [[unroll]] for (int i = 0; i < 6; i++) sums[i] = lines[i / 2][2 + i % 2] + lines[i / 2 + 1][i % 2];

    mat3 mixer;
    [[unroll]] for (uint i = 0; i < 9; i++) mixer[i % 3][i / 3] = finish.mix_rows[i];
    mat4x3 clean = mat4x3(0);
    [[unroll]] for (int i = 0; i < 4; i++) {
        if (place.x + i >= finish.target.width) continue;
        vec3 change = pixel.x % 2 == 1 ? sums[i] : sums[i + 1];
        // By its bits, since a driver may assume that floats are finite.
        if (any(equal(floatBitsToUint(change) & 0x7f800000u, uvec3(0x7f800000u)))) not_finite = 1;
        clean[i] = read_pixel(finish.source, pixel + ivec2(i, 0), finish.sample_bytes) + mixer * change;
    }
    write_pixels(pixel_index(finish.target, pixel), clean);
}
