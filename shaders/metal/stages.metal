// The pixel stages of shaders/stages, as Metal. Its functions become methods, which gives them the buffers.
// Source that is compiled at run time cannot include files, so src/backend/metal/kernels.rs puts them in.

#include <metal_stdlib>
using namespace metal;

#define FUNCTION inline __attribute__((always_inline))
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define KEPT(i, count) for (int i = 0; i < (count); i++)
#define float_of as_type<float>
#define bits_of as_type<uint>

#include "stages/interface.h"

struct Stages {
    Launch launch;
    Recipe recipe;
    device uint* samples;
    device uint* source;
    device const uint* target;
    device uint* finished;

#include "stages/samples.h"
#include "stages/curves.h"
#include "stages/motion.h"
#include "stages/estimate.h"
#include "stages/launch.h"
};

struct Arguments {
    Launch launch;
    Recipe recipe;
};

kernel void stage(constant Arguments& arguments [[buffer(0)]], device uint* samples [[buffer(1)]], device uint* source [[buffer(2)]],
                  device const uint* target [[buffer(3)]], device uint* finished [[buffer(4)]],
                  uint2 group [[threadgroup_position_in_grid]], uint member [[thread_index_in_threadgroup]]) {
    Stages stages = {arguments.launch, arguments.recipe, samples + sizeof(Recipe) / sizeof(uint), source, target, finished};
    stages.run(group.x, group.y, member);
}
