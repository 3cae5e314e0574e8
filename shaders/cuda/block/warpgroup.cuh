// Hopper's instructions: products by four warps together, and bulk copies into shared memory.
#pragma once
#include "instructions.cuh"
#include "fused/fragments.h"

INLINE uint shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Counts the bytes of bulk copies. Its phase flips each time that all the expected ones have arrived.
struct Arrivals {
    unsigned long long state;

    INLINE void prepare() {
        asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" :: "r"(shared_address(this)) : "memory");
    }
    INLINE void expect(uint bytes) {
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: "r"(shared_address(this)), "r"(bytes) : "memory");
    }
    INLINE void copy(void* to, const void* from, uint bytes) {
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                     :: "r"(shared_address(to)), "l"(from), "r"(bytes), "r"(shared_address(this)) : "memory");
    }
    INLINE void wait(uint phase) {
        asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1; @!done bra again; }"
                     :: "r"(shared_address(this)), "r"(phase) : "memory");
    }
};

// A fragment in wgmma's order is 8x8 matrices of 128 bytes: four along the inputs, then on along the outputs.
INLINE unsigned long long describe(const uint4* fragment) {
    return shared_address(fragment) / 16 | 128ull / 16 << 16 | 512ull / 16 << 32;
}

#define FOUR(part) "+f"(part[0]), "+f"(part[1]), "+f"(part[2]), "+f"(part[3])
#define SIXTEEN(sums) FOUR(sums.at[0]), FOUR(sums.at[1]), FOUR(sums.at[2]), FOUR(sums.at[3])

// Starts to add `left` times a row of COUNT fragments to `sums`, two fragments an instruction.
template <int COUNT>
INLINE void start_products(Sums (&sums)[COUNT], const Left& left, unsigned long long fragments) {
    uint a[2][4] = {{left.row[0].x, left.row[1].x, left.row[0].y, left.row[1].y},
                    {left.row[0].z, left.row[1].z, left.row[0].w, left.row[1].w}};
    EACH(k, 2) EACH(pair, (COUNT + 1) / 2) {
        unsigned long long right = fragments + 2 * pair * FRAGMENT_CELLS + 16 * k;
        if (2 * pair + 1 < COUNT) {
            asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15,"
                         " %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, {%32, %33, %34, %35}, %36, 1, 1, 1, 0;"
                         : SIXTEEN(sums[2 * pair]), SIXTEEN(sums[(2 * pair + 1) % COUNT])
                         : "r"(a[k][0]), "r"(a[k][1]), "r"(a[k][2]), "r"(a[k][3]), "l"(right));
        } else {
            asm volatile("wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15},"
                         " {%16, %17, %18, %19}, %20, 1, 1, 1, 0;"
                         : SIXTEEN(sums[2 * pair]) : "r"(a[k][0]), "r"(a[k][1]), "r"(a[k][2]), "r"(a[k][3]), "l"(right));
        }
    }
}

// Adds a row of DEPTH operands times DEPTH rows of COUNT fragments to `sums`, and waits for the result.
template <int COUNT, int DEPTH>
INLINE void warpgroup_multiply_add(Sums (&sums)[COUNT], Left (&left)[DEPTH], const uint4* fragments) {
    // The empty statements keep the compiler from moving work on these registers in among the products.
    EACH(n, COUNT) asm volatile("" : SIXTEEN(sums[n]));
    EACH(k, DEPTH) EACH(h, 2) asm volatile("" : "+r"(left[k].row[h].x), "+r"(left[k].row[h].y), "+r"(left[k].row[h].z), "+r"(left[k].row[h].w));
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    EACH(k, DEPTH) start_products(sums, left[k], describe(fragments) + k * COUNT * FRAGMENT_CELLS);
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
    EACH(n, COUNT) asm volatile("" : SIXTEEN(sums[n]));
}
