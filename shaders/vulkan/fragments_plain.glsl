// Fragments for any Vulkan 1.1 device: no subgroup operations, and f32 arithmetic but for HALVES.
// A team is 32 invocations on one strip. Each has four channels of every fourth row.
#ifdef HALVES
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif
#include "layer.glsl"

const uint SUM_PARTS = 4;

// 64 rows in shared memory, stored a column of cells at a time; the value counts those columns.
#define Area uint
#define KEYS 0
#define VALUES 4
#define SCRATCH 8
#define TOKENS 12

#define Sums vec4[SUM_PARTS]
// All kinds of sums are the same here.
#define HalfSums Sums
#define Stream Sums
#define half_zeros zeros
#define as_sums(sums) (sums)
#define as_stream(sums) (sums)
#define as_halves(sums) (sums)
void turn(inout Sums sums) ROTATE(vec4, sums, SUM_PARTS)
// An operand stays in shared memory: this is its first row and column.
struct Left { uint row, column; };

// Half cells, so that no two invocations write to one vector.
shared uvec2 memory[2 * SHARED_CELLS];

uint lane() { return gl_LocalInvocationIndex % 32; }
uint first_row() { return gl_LocalInvocationIndex / 32 * 16; }
uint own_quad() { return gl_LocalInvocationIndex % 8; }
uint own_row(uint p) { return lane() / 8 + 4 * p; }
void team_barrier() { barrier(); }

uint quad_at(uint column, uint row, uint quad) { return 2 * ((column + quad / 2) * 64 + row) + quad % 2; }

uvec4 read_cell(Area area, uint row, uint cell) {
    uint at = quad_at(area + cell, row, 0);
    return uvec4(memory[at], memory[at + 1]);
}

void write_cell(Area area, uint row, uint cell, uvec4 value) {
    uint at = quad_at(area + cell, row, 0);
    memory[at] = value.xy;
    memory[at + 1] = value.zw;
}

vec4 widen(uvec2 halves) { return vec4(unpackHalf2x16(halves.x), unpackHalf2x16(halves.y)); }

Sums zeros() { return Sums(vec4(0), vec4(0), vec4(0), vec4(0)); }

Sums load_vector(uint run) {
    vec4 quad = numbers[(pass.first_run + run) * 8 + own_quad()];
    return Sums(quad, quad, quad, quad);
}

Sums load_strip_vectors(uint run, uint strip_step) { return load_vector(run); }

Sums load_table(uint run) {
    Sums sums;
    [[unroll]] for (uint p = 0; p < SUM_PARTS; p++) sums[p] = load_vector(run + first_row() + own_row(p))[0];
    return sums;
}

Sums load_tokens(uint fragment) {
    Sums sums;
    [[unroll]] for (uint p = 0; p < SUM_PARTS; p++) {
        sums[p] = widen(memory[quad_at(TOKENS + 4 * fragment, first_row() + own_row(p), own_quad())]);
    }
    return sums;
}

void store(Sums sums, Area area, uint fragment) {
    [[unroll]] for (uint p = 0; p < SUM_PARTS; p++) {
        uvec2 halves = uvec2(packHalf2x16(sums[p].xy), packHalf2x16(sums[p].zw));
        memory[quad_at(area + 4 * fragment, first_row() + own_row(p), own_quad())] = halves;
    }
}

Left left_of_tokens(uint fragment) { return Left(first_row(), TOKENS + 4 * fragment); }
Left left_of_strip(uint strip, uint fragment) { return Left(strip * STRIP_ROWS, TOKENS + 4 * fragment); }

Left stage(Sums sums, Area area, uint fragment) {
    barrier();
    store(sums, area, fragment);
    barrier();
    return Left(first_row(), area + 4 * fragment);
}

// The operand is in shared memory, and the next to_left overwrites it.
Left to_left(Sums sums) { return stage(sums, SCRATCH, 0); }
// Like to_left, but only the next keep of the same fragment overwrites it.
Left keep(Sums sums, uint fragment) { return stage(sums, TOKENS, fragment); }

// Adds eight channels of `left`, from `cell`, times the 8x4 matrix whose halves are `low` and `high`.
Sums multiply_add(Left left, uint cell, mat4 low, mat4 high, Sums sums) {
    EACH(p, SUM_PARTS, turn(sums)) {
        uvec4 halves = read_cell(left.column, left.row + own_row(p), cell);
        vec4 first = widen(halves.xy), second = widen(halves.zw);
        [[unroll]] for (uint k = 0; k < 4; k++) sums[AT(p)] = fma(low[k], vec4(first[k]), sums[AT(p)]);
        [[unroll]] for (uint k = 0; k < 4; k++) sums[AT(p)] = fma(high[k], vec4(second[k]), sums[AT(p)]);
    }
    return sums;
}

// The fragment from which others are counted.
uint sought;
void seek(uint fragment, uint strip_step) { sought = pass.first_fragment + fragment; }

// A cell of weights is two inputs by the invocation's four outputs.
#ifdef HALVES
f16vec4 halves_of(uvec2 bits) { return f16vec4(unpackFloat2x16(bits.x), unpackFloat2x16(bits.y)); }

// Sums stay in f16 for only 16 inputs at a time. Attention keeps to f32, since its weights would overflow.
Sums times_weights(Left left, uint fragment, Sums sums) {
    [[dont_unroll]] for (uint first = 0; first < 4; first += 2) {
        uint start = (sought + fragment) * FRAGMENT_CELLS + 32 * first + own_quad();
        f16vec4 right[16];
        [[unroll]] for (uint k = 0; k < 16; k += 2) {
            uvec4 cell = weights[start + 4 * k];
            right[k] = halves_of(cell.xy);
            right[k + 1] = halves_of(cell.zw);
        }
        EACH(p, SUM_PARTS, turn(sums)) {
            f16vec4 partial = f16vec4(0);
            [[unroll]] for (uint k = 0; k < 16; k += 8) {
                uvec4 cell = read_cell(left.column, left.row + own_row(p), first + k / 8);
                f16vec4 low = halves_of(cell.xy), high = halves_of(cell.zw);
                [[unroll]] for (uint i = 0; i < 4; i++) partial = fma(right[k + i], f16vec4(low[i]), partial);
                [[unroll]] for (uint i = 0; i < 4; i++) partial = fma(right[k + 4 + i], f16vec4(high[i]), partial);
            }
            sums[AT(p)] += vec4(partial);
        }
    }
    return sums;
}
#else
mat4 weight_block(uint first_cell) {
    uvec4 a = weights[first_cell + own_quad()], b = weights[first_cell + 8 + own_quad()];
    return mat4(widen(a.xy), widen(a.zw), widen(b.xy), widen(b.zw));
}

Sums times_weights(Left left, uint fragment, Sums sums) {
    [[dont_unroll]] for (uint cell = 0; cell < 4; cell++) {
        uint start = (sought + fragment) * FRAGMENT_CELLS + 32 * cell;
        sums = multiply_add(left, cell, weight_block(start), weight_block(start + 16), sums);
    }
    return sums;
}
#endif
#define times_strip_weights times_weights

Sums times_keys(Left queries, uint keys, Sums sums) {
    [[dont_unroll]] for (uint cell = 0; cell < 4; cell++) {
        mat4 low, high;
        [[unroll]] for (uint n = 0; n < 4; n++) {
            uvec4 key = read_cell(KEYS, 32 * keys + 4 * own_quad() + n, cell);
            low[n] = widen(key.xy);
            high[n] = widen(key.zw);
        }
        sums = multiply_add(queries, cell, transpose(low), transpose(high), sums);
    }
    return sums;
}

Sums times_values(Left weight, uint keys, Sums sums) {
    [[dont_unroll]] for (uint cell = 0; cell < 4; cell++) {
        mat4 low, high;
        [[unroll]] for (uint k = 0; k < 4; k++) {
            low[k] = widen(memory[quad_at(VALUES, 32 * keys + 8 * cell + k, own_quad())]);
            high[k] = widen(memory[quad_at(VALUES, 32 * keys + 8 * cell + 4 + k, own_quad())]);
        }
        sums = multiply_add(weight, cell, low, high, sums);
    }
    return sums;
}

Sums add_row_sums(Left left, Sums sums) {
    [[unroll]] for (uint p = 0; p < SUM_PARTS; p++) {
        vec4 total = vec4(0);
        UNROLL for (uint cell = 0; cell < 4; cell++) {
            uvec4 halves = read_cell(left.column, left.row + own_row(p), cell);
            total += widen(halves.xy) + widen(halves.zw);
        }
        sums[p] = vec4(sums[p].x + dot(total, vec4(1)));
    }
    return sums;
}

// Each invocation publishes one f32 partial sum for each of its rows, in the team's rows of SCRATCH.
Sums row_sums(Sums sums) {
    vec4 partial = vec4(1) * mat4(sums[0], sums[1], sums[2], sums[3]);
    barrier();
    write_cell(SCRATCH, first_row() + lane() % 16, lane() / 16, floatBitsToUint(partial));
    barrier();
    vec4 total = vec4(0);
    UNROLL for (uint quad = 0; quad < 8; quad++) {
        total += uintBitsToFloat(read_cell(SCRATCH, first_row() + (lane() & 8) + quad, lane() / 16));
    }
    return Sums(total.xxxx, total.yyyy, total.zzzz, total.wwww);
}
