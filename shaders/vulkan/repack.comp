// Sorts each weight matrix by the invocation that holds it, whatever layout the driver uses.
// One subgroup handles one 32x32 fragment, in place.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
#define WEIGHTS_ACCESS
#include "matrix_types.glsl"

void main() {
    if (!sorted_by_lane()) return;
    for (uint part = 0; part < FRAGMENT_CELLS; part += RIGHT_CELLS) {
        uint start = gl_WorkGroupID.x * FRAGMENT_CELLS + part;
        RightPart right;
        coopMatLoad(right, weights, start, MATRIX_K / 8, BY_COLUMNS);
        uvec4 cell;
        [[unroll]] for (uint i = 0; i < right.length(); i += 2) cell[i / 2 % 4] = packFloat2x16(f16vec2(right[i], right[i + 1]));
        controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);
        weights[start + gl_SubgroupInvocationID] = cell;
    }
}
