#!/bin/sh
# Compiles the Metal kernels with Apple's compiler, joined and with the options that src/backend gives them. Needs Xcode.
set -eu
cd "$(dirname "$0")/../shaders"
folder=$(mktemp -d)

compile() {
    width=$1
    shift
    cat "$@" >"$folder/all.metal"
    xcrun -sdk macosx metal -std=macos-metal2.3 -fno-fast-math -DWIDTH="$width" -I. -c "$folder/all.metal" -o "$folder/all.air"
}
for width in 32 64 96 128 160; do
    compile "$width" metal/instructions.metal fused/interface.h fused/fragments.h fused/window.h fused/block.h metal/block.metal
done
compile 0 metal/instructions.metal fused/interface.h fused/finish.h fused/ceiling.h metal/finish.metal
compile 0 metal/stages.metal
compile 0 metal/tensor.metal tensor/common.h metal/fragment_sums.metal tensor/values.h tensor/rows.h tensor/sums.h \
    tensor/adam.h tensor/random.h tensor/product.h
