// The pixel stages of shaders/stages, as CUDA. Its functions become methods, which gives them the buffers.

using uint = unsigned;

#define FUNCTION __device__ __forceinline__
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define KEPT(i, count) _Pragma("unroll 1") for (int i = 0; i < (count); i++)
#define float_of __uint_as_float
#define bits_of __float_as_uint
#define log2 __log2f
#define exp2 exp2f

#include "stages/interface.h"

struct Stages {
    Launch launch;
    Recipe recipe;
    uint *samples, *source;
    const uint* target;
    uint* finished;

#include "stages/samples.h"
#include "stages/curves.h"
#include "stages/motion.h"
#include "stages/estimate.h"
#include "stages/launch.h"
};

extern "C" __global__ void __launch_bounds__(128)
stage(const Launch launch, Recipe* recipe, uint* source, const uint* target, uint* finished) {
    Stages{launch, *recipe, reinterpret_cast<uint*>(recipe + 1), source, target, finished}.run(blockIdx.x, blockIdx.y, threadIdx.x);
}
