#!/bin/sh
# Type-checks the fused Metal kernels without Apple's compiler. Metal is Clang's C++14 with vector types and address
# spaces, and Clang has those for any target.
set -eu
cd "$(dirname "$0")/../shaders"

check() {
    sed 's/\[\[threadgroup(0)\]\]//' "$@" |
        clang -x c++ -std=c++14 --target=aarch64-none-elf -nostdinc -fsyntax-only -Werror -Wno-unknown-attributes \
            -DWIDTH=160 -I. -I../tests/stand_in/declarations -
}
check metal/instructions.metal fused/interface.h fused/fragments.h fused/window.h fused/block.h metal/block.metal
check metal/instructions.metal fused/interface.h fused/finish.h fused/ceiling.h metal/finish.metal
check metal/stages.metal

# Metal wants an address space even for a thread's own memory, which Clang assumes.
if grep -nE '(^|[(,] ?|INLINE |    )(const )?[A-Za-z0-9]+([*&] |[*&]>| \(&)' fused/*.h metal/block.metal metal/finish.metal \
    metal/instructions.metal metal/stages.metal; then
    echo "error: these pointers or references name no address space" >&2
    exit 1
fi
