// Hopper's products by four warps together. The left operand is in registers, and the right one in shared memory.
#pragma once
#include "instructions.cuh"
#include "fused/fragments.h"

INLINE uint shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Shows the compiler that all lanes have one value, which it then keeps where products want it.
INLINE uint uniform(uint value) { return __shfl_sync(~0u, value, 0); }

// Before the barrier that lets products read what this thread has stored.
INLINE void publish_stores() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// A right operand, made of 8x8 matrices of eight cells. The steps between those are in cells too.
template <uint INPUT_STEP, uint OUTPUT_STEP>
struct Operand {
    uint first_cell;

    // For the 16 inputs from 16 k, and the outputs from 32 n.
    INLINE unsigned long long describe(int k, int n) const {
        uint2 words = {first_cell + (2 * k * INPUT_STEP + 4 * n * OUTPUT_STEP + (INPUT_STEP << 16)), OUTPUT_STEP};
        unsigned long long both;
        asm("mov.b64 %0, {%1, %2};" : "=l"(both) : "r"(words.x), "r"(words.y));
        return both;
    }
    INLINE Operand after(uint cells) const { return {first_cell + cells}; }
};

// Fragments side by side.
using Weights = Operand<8, 32>;
// A window's tokens, as store_strip leaves them: they are the outputs of the keys, and the inputs of the values.
using Keys = Operand<64, 8>;
using Values = Operand<8, 64>;

// This warp's 16 of the window's 64 tokens.
INLINE void store_strip(uint first_cell, const Left& left) {
    uint row = 16 * (first_cell + lane() / 16 * 64 + warp_index() % 4 * 16 + lane() % 16);
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
                 "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0 + 2048], {%5, %6, %7, %8};"
                 :: "r"(row), "r"(left.row[0].x), "r"(left.row[1].x), "r"(left.row[0].y), "r"(left.row[1].y),
                    "r"(left.row[0].z), "r"(left.row[1].z), "r"(left.row[0].w), "r"(left.row[1].w) : "memory");
}

#define FOUR(part) "+f"(part[0]), "+f"(part[1]), "+f"(part[2]), "+f"(part[3])
#define FLOATS(sums) FOUR(sums.at[0]), FOUR(sums.at[1]), FOUR(sums.at[2]), FOUR(sums.at[3])
#define TWO(left, j) "+r"(left.row[0].j), "+r"(left.row[1].j)
#define HALVES(left) TWO(left, x), TWO(left, y), TWO(left, z), TWO(left, w)
#define INPUTS(left, k) "r"(k ? left.row[0].z : left.row[0].x), "r"(k ? left.row[1].z : left.row[1].x), \
                        "r"(k ? left.row[0].w : left.row[0].y), "r"(k ? left.row[1].w : left.row[1].y)
#define FIRST_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define WGMMA "wgmma.mma_async.sync.aligned."

// These keep the compiler from moving work on a product's registers in among the products.
INLINE void hold(Sums& sums) { asm volatile("" : FLOATS(sums)); }
INLINE void hold(Left& left) { asm volatile("" : HALVES(left)); }
INLINE void hold(float (&totals)[4]) { asm volatile("" : FOUR(totals)); }
template <typename Part, int COUNT>
INLINE void hold(Part (&parts)[COUNT]) { EACH(i, COUNT) hold(parts[i]); }

// Products are started between these two, which are both given the registers that they change.
template <typename... Registers>
INLINE void begin_products(Registers&... registers) {
    (hold(registers), ...);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

template <typename... Registers>
INLINE void finish_products(Registers&... registers) {
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
    (hold(registers), ...);
}

// Adds to a row of sums in f32, two fragments an instruction.
template <int COUNT>
INLINE void start_products(Sums (&sums)[COUNT], const Left& left, Weights right) {
    EACH(k, 2) EACH(pair, (COUNT + 1) / 2) {
        if (2 * pair + 1 < COUNT) {
            asm volatile(WGMMA "m64n64k16.f32.f16.f16 {" FIRST_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31},"
                         " {%32, %33, %34, %35}, %36, 1, 1, 1, 0;"
                         : FLOATS(sums[2 * pair]), FLOATS(sums[(2 * pair + 1) % COUNT]) : INPUTS(left, k), "l"(right.describe(k, 2 * pair)));
        } else {
            asm volatile(WGMMA "m64n32k16.f32.f16.f16 {" FIRST_16 "}, {%16, %17, %18, %19}, %20, 1, 1, 1, 0;"
                         : FLOATS(sums[2 * pair]) : INPUTS(left, k), "l"(right.describe(k, 2 * pair)));
        }
    }
}

// Adds to two fragments in f16, which are then operands as they are.
template <typename Right>
INLINE void start_products(Left (&sums)[2], const Left& left, Right right) {
    EACH(k, 2) {
        asm volatile(WGMMA "m64n64k16.f16.f16.f16 {" FIRST_16 "}, {%16, %17, %18, %19}, %20, 1, 1, 1, 0;"
                     : HALVES(sums[0]), HALVES(sums[1]) : INPUTS(left, k), "l"(right.describe(k, 0)));
    }
}

// The same for three. Unless ADD is set, the sums start from zero.
template <bool ADD>
INLINE void start_products(Left (&sums)[3], const Left& left, Weights right) {
    EACH(k, 2) {
        asm volatile("{ .reg .pred add; setp.ne.b32 add, %29, 0;"
                     WGMMA "m64n96k16.f16.f16.f16 {" FIRST_16 ", %16, %17, %18, %19, %20, %21, %22, %23}, {%24, %25, %26, %27}, %28, add, 1, 1, 0; }"
                     : HALVES(sums[0]), HALVES(sums[1]), HALVES(sums[2]) : INPUTS(left, k), "l"(right.describe(k, 0)), "r"(int(ADD || k)));
    }
}

// From zero. Eight columns of ones follow the values, and give each row's total weight.
INLINE void start_mixing(Sums& sums, float (&totals)[4], const Left (&weights)[2], Values values) {
    EACH(k, 4) {
        asm volatile("{ .reg .pred add; setp.ne.b32 add, %25, 0;"
                     WGMMA "m64n40k16.f32.f16.f16 {" FIRST_16 ", %16, %17, %18, %19}, {%20, %21, %22, %23}, %24, add, 1, 1, 1; }"
                     : FLOATS(sums), FOUR(totals) : INPUTS(weights[k / 2], k % 2), "l"(values.describe(k, 0)), "r"(k));
    }
}
