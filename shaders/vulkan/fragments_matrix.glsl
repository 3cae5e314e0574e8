// Fragments made of cooperative matrices. A team is a subgroup.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#include "matrix_types.glsl"

// Weights and numbers are read by address, since NVIDIA's driver checks the bounds of every read from a binding.
struct WeightFragment { uvec4 cell[FRAGMENT_CELLS]; };
layout(buffer_reference, std430, buffer_reference_align = 16) restrict readonly buffer WeightFragments { WeightFragment fragment[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) restrict readonly buffer Quads { vec4 quad[]; };

const uint DOWN = ROWS / MATRIX_M;
const uint ACROSS = 32 / MATRIX_N;
const uint DEEP = 32 / MATRIX_K;
const uint SUM_PARTS = DOWN * ACROSS;
const uint LEFT_PARTS = DOWN * DEEP;

// GLSL cannot copy an array whose size is specialized, so these have room for the most parts.
// They are not structures, since matrices in those crash some of Mesa's passes.
const uint MOST_PARTS = 8;
#define Sums SumPart[MOST_PARTS]
#define Left LeftPart[MOST_PARTS]

// Parts run down a fragment, then across it.
void turn(inout Sums sums) ROTATE(SumPart, sums, SUM_PARTS)
void turn(inout Left left) ROTATE(LeftPart, left, LEFT_PARTS)
void turn_column(inout Sums sums) { [[unroll]] for (uint m = 0; m < DOWN; m++) turn(sums); }
void turn_column(inout Left left) { [[unroll]] for (uint m = 0; m < DOWN; m++) turn(left); }

shared uvec4 memory[SHARED_CELLS];

// 64 rows in shared memory. Each is padded by a cell, so that a column meets every bank.
struct Area { uint start, pitch; };
#define TOKENS Area(0, TOKEN_COLUMNS / 8 + 1)
#define KEYS Area(0, 5)
#define VALUES Area(64 * 5, 5)
#define SCRATCH Area(128 * 5, 5)

uint lane() { return gl_SubgroupInvocationID; }
uint first_row() { return gl_SubgroupID * ROWS; }

void team_barrier() {
    controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
}

uint cell_at(Area area, uint row, uint cell) { return area.start + row * area.pitch + cell; }
uvec4 read_cell(Area area, uint row, uint cell) { return memory[cell_at(area, row, cell)]; }
void write_cell(Area area, uint row, uint cell, uvec4 value) { memory[cell_at(area, row, cell)] = value; }

// Where part p of the team's fragment `fragment` lies.
uint sum_part_at(Area area, uint fragment, uint p) {
    return cell_at(area, first_row() + p % DOWN * MATRIX_M, 4 * fragment + p / DOWN * (MATRIX_N / 8));
}

Sums zeros() {
    Sums sums;
    [[unroll]] for (uint p = 0; p < SUM_PARTS; p++) sums[p] = SumPart(0.0);
    return sums;
}

// The same 32 numbers in every row.
Sums load_vector(uint run) {
    Sums sums = zeros();
    EACH(n, ACROSS, turn_column(sums)) {
        SumPart part;
        coopMatLoad(part, Quads(pass.numbers_address).quad, (pass.first_run + run) * 8 + n * (MATRIX_N / 4), 0, BY_ROWS);
        [[unroll]] for (uint m = 0; m < DOWN; m++) sums[AT(n) * DOWN + m] = part;
    }
    return sums;
}

// The team's rows of a 64x32 table that is stored part by part, across and then down.
Sums load_table(uint run) {
    Sums sums = zeros();
    EACH(p, SUM_PARTS, turn(sums)) {
        uint at = (pass.first_run + run + first_row()) * 8 + (p % DOWN * ACROSS + p / DOWN) * (MATRIX_M * MATRIX_N / 4);
        coopMatLoad(sums[AT(p)], Quads(pass.numbers_address).quad, at, MATRIX_N / 4, BY_ROWS);
    }
    return sums;
}

Sums load_tokens(uint fragment) {
    Sums sums = zeros();
    EACH(p, SUM_PARTS, turn(sums)) {
        HalfSumPart part;
        coopMatLoad(part, memory, sum_part_at(TOKENS, fragment, p), TOKENS.pitch, BY_ROWS);
        sums[AT(p)] = SumPart(part);
    }
    return sums;
}

void store(Sums sums, Area area, uint fragment) {
    EACH(p, SUM_PARTS, turn(sums)) {
        coopMatStore(HalfSumPart(sums[AT(p)]), memory, sum_part_at(area, fragment, p), area.pitch, BY_ROWS);
    }
}

Left load_left(Area area, uint row, uint fragment) {
    Left left;
    EACH(p, LEFT_PARTS, turn(left)) {
        uint at = cell_at(area, row + p % DOWN * MATRIX_M, 4 * fragment + p / DOWN * (MATRIX_K / 8));
        coopMatLoad(left[AT(p)], memory, at, area.pitch, BY_ROWS);
    }
    return left;
}

Left left_of_tokens(uint row, uint fragment) { return load_left(TOKENS, row, fragment); }

LeftPart relabel(SumPart sums) {
    HalfSumPart halves = HalfSumPart(sums);
    LeftPart left;
    [[unroll]] for (uint i = 0; i < left.length(); i++) left[i] = halves[i];
    return left;
}

// The only portable way from sums to an operand is through memory.
Left to_left(Sums sums) {
    if (SAME_LAYOUT) {
        Left left;
        [[unroll]] for (uint p = 0; p < SUM_PARTS; p++) left[p] = relabel(sums[p]);
        return left;
    }
    team_barrier();
    store(sums, SCRATCH, 0);
    team_barrier();
    return load_left(SCRATCH, first_row(), 0);
}

// The same for one part, where N equals K.
LeftPart part_to_left(SumPart sums) {
    if (SAME_LAYOUT) return relabel(sums);
    LeftPart left;
    team_barrier();
    coopMatStore(HalfSumPart(sums), memory, cell_at(SCRATCH, first_row(), 0), SCRATCH.pitch, BY_ROWS);
    team_barrier();
    coopMatLoad(left, memory, cell_at(SCRATCH, first_row(), 0), SCRATCH.pitch, BY_ROWS);
    return left;
}

// An operand that stays valid after the next to_left. In registers every operand does.
Left keep(Sums sums, uint fragment) { return to_left(sums); }

RightPart weight_part(uint fragment, uint k, uint n) {
    uint start = (k * ACROSS + n) * RIGHT_CELLS;
    fragment += pass.first_fragment;
    RightPart right;
    if (sorted_by_lane()) {
        uvec4 cell = WeightFragments(pass.weights_address).fragment[fragment].cell[start + lane()];
        [[unroll]] for (uint i = 0; i < right.length(); i++) right[i] = unpackFloat2x16(cell[i / 2 % 4])[i % 2];
    } else {
        coopMatLoad(right, weights, fragment * FRAGMENT_CELLS + start, MATRIX_K / 8, BY_COLUMNS);
    }
    return right;
}

// Adds column k of `left`'s parts, times `right`, to column n of `sums`'s.
Sums multiply_add(Left left, RightPart right, Sums sums, uint k, uint n) {
    [[unroll]] for (uint m = 0; m < DOWN; m++) {
        sums[n * DOWN + m] = coopMatMulAdd(left[k * DOWN + m], right, sums[n * DOWN + m]);
    }
    return sums;
}

#define EACH_RIGHT_PART EACH(k, DEEP, turn_column(left)) EACH(n, ACROSS, turn_column(sums))

Sums times_weights(Left left, uint fragment, Sums sums) {
    EACH_RIGHT_PART sums = multiply_add(left, weight_part(fragment, k, n), sums, AT(k), AT(n));
    return sums;
}

Sums times_keys(Left left, uint keys, Sums sums) {
    EACH_RIGHT_PART {
        RightPart right;
        coopMatLoad(right, memory, cell_at(KEYS, 32 * keys + n * MATRIX_N, k * (MATRIX_K / 8)), KEYS.pitch, BY_COLUMNS);
        sums = multiply_add(left, right, sums, AT(k), AT(n));
    }
    return sums;
}

Sums times_values(Left left, uint keys, Sums sums) {
    EACH_RIGHT_PART {
        RightPart right;
        coopMatLoad(right, memory, cell_at(VALUES, 32 * keys + k * MATRIX_K, n * (MATRIX_N / 8)), VALUES.pitch, BY_ROWS);
        sums = multiply_add(left, right, sums, AT(k), AT(n));
    }
    return sums;
}

// A product with a constant matrix puts each row's sum in every column.
Sums add_scaled_row_sums(Left left, float scale, Sums sums) {
    EACH(k, DEEP, turn_column(left)) sums = multiply_add(left, RightPart(scale), sums, AT(k), 0);
    [[unroll]] for (uint p = 0; p < SUM_PARTS; p++) sums[p] = sums[p % DOWN];
    return sums;
}

Sums add_row_sums(Left left, Sums sums) { return add_scaled_row_sums(left, 1.0, sums); }

// Scaled down on the way through f16, where large squares would overflow.
Sums row_sums(Sums sums) {
    const float SCALE = 16.0;
    if (MATRIX_N != MATRIX_K) {
        [[unroll]] for (uint p = 0; p < SUM_PARTS; p++) sums[p] = sums[p] * (1.0 / SCALE);
        return add_scaled_row_sums(to_left(sums), SCALE, zeros());
    }
    [[unroll]] for (uint m = 0; m < DOWN; m++) {
        SumPart folded = sums[m];
        [[unroll]] for (uint n = 1; n < ACROSS; n++) folded = folded + sums[n * DOWN + m];
        folded = coopMatMulAdd(part_to_left(folded * (1.0 / SCALE)), RightPart(SCALE), SumPart(0.0));
        [[unroll]] for (uint n = 0; n < ACROSS; n++) sums[n * DOWN + m] = folded;
    }
    return sums;
}

// In f16, two values an instruction.
Left gelu(Sums sums) {
    Left left = to_left(sums);
    [[unroll]] for (uint p = 0; p < LEFT_PARTS; p++) {
        [[unroll]] for (uint i = 0; i < left[p].length(); i += 2) {
            f16vec2 x = f16vec2(left[p][i], left[p][i + 1]);
            f16vec2 c = clamp(x, f16vec2(-2.0), f16vec2(2.0));
            x *= fma(c, fma(abs(c), f16vec2(-0.08108133), f16vec2(0.41216981)), f16vec2(0.5));
            left[p][i] = x.x;
            left[p][i + 1] = x.y;
        }
    }
    return left;
}
