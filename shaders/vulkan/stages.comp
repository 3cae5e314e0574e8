// The pixel stages of shaders/stages, as GLSL.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require

#define FUNCTION
#define UNROLLED(i, count) [[unroll]] for (int i = 0; i < (count); i++)
#define KEPT(i, count) [[dont_unroll]] for (int i = 0; i < (count); i++)
#define float_of uintBitsToFloat
#define bits_of floatBitsToUint

#include "../stages/interface.h"

layout(local_size_x = 128) in;
layout(push_constant, std430) uniform Pushed { Launch launch; };
layout(binding = 3, std430) restrict writeonly buffer Source { uint source[]; };
layout(binding = 4, std430) restrict readonly buffer Target { uint target[]; };
layout(binding = 6, std430) buffer Samples { Recipe stored_recipe; uint samples[]; };
layout(binding = 7, std430) restrict writeonly buffer Finished { uint finished[]; };

// A copy, which need not be read again after each write to `samples`.
Recipe recipe;

#include "../stages/samples.h"
#include "../stages/curves.h"
#include "../stages/motion.h"
#include "../stages/estimate.h"
#include "../stages/launch.h"

void main() {
    recipe = stored_recipe;
    run(gl_WorkGroupID.x, gl_WorkGroupID.y, gl_LocalInvocationIndex);
}
