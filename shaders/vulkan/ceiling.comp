// Nothing but multiply-adds on registers: the rate that no real kernel can pass.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
#define OWN_PUSH_CONSTANTS
#ifdef HALVES
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#include "layer.glsl"
#define SumPart f16vec4
#elif defined(PLAIN)
#include "layer.glsl"
#define SumPart vec4
#else
#include "matrix_types.glsl"
#endif

layout(push_constant) uniform Ceiling { uint steps; };
const uint CHAINS = 8;

void main() {
    // Real weights: zeros would draw less power and run faster.
    SumPart sums[CHAINS];
    [[unroll]] for (uint i = 0; i < CHAINS; i++) sums[i] = SumPart(float(i));
#ifdef PLAIN
    SumPart left = SumPart(numbers[gl_LocalInvocationIndex % 8] * 0.01), right = SumPart(numbers[gl_LocalInvocationIndex % 8 + 8]);
#else
    LeftPart left;
    RightPart right;
    coopMatLoad(left, weights, 0, MATRIX_K / 8, BY_ROWS);
    coopMatLoad(right, weights, FRAGMENT_CELLS, MATRIX_K / 8, BY_COLUMNS);
#endif
    for (uint step = 0; step < steps; step += 4) {
        [[unroll]] for (uint i = 0; i < 4 * CHAINS; i++) {
#ifdef PLAIN
            sums[i % CHAINS] = fma(sums[i % CHAINS], left, right);
#else
            sums[i % CHAINS] = coopMatMulAdd(left, right, sums[i % CHAINS]);
#endif
        }
    }
    // A use of every sum that the compiler cannot rule out.
    [[unroll]] for (uint i = 1; i < CHAINS; i++) sums[0] = sums[0] + sums[i];
    float total = 0.0;
    [[unroll]] for (uint i = 0; i < sums[0].length(); i++) total += sums[0][i];
    if (total == 1e30) not_finite = 1;
}
