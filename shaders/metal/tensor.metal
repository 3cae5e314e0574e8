// What shaders/tensor/ needs in order to be Metal. Source that is compiled at run time cannot include files,
// so src/backend/tensor/shaders.rs joins them.

#include <metal_stdlib>
#include <metal_simdgroup_matrix>
using namespace metal;

typedef ulong u64;

#define FUNCTION inline
#define DEVICE device
#define SHARED threadgroup
#define IN(binding, type, name) device const type* name [[buffer(binding)]]
#define OUT(binding, type, name) device type* name [[buffer(binding)]]
#define KERNEL(name, Args, ...)                                         \
    kernel void name(constant Args& args [[buffer(0)]], __VA_ARGS__,    \
                     uint group_index [[threadgroup_position_in_grid]], \
                     uint member_index [[thread_index_in_threadgroup]])
#define GROUP group_index
#define MEMBER member_index

#define group_barrier() threadgroup_barrier(mem_flags::mem_threadgroup)
FUNCTION float float_of_bits(uint bits) { return as_type<float>(bits); }
FUNCTION uint bits_of_float(float value) { return as_type<uint>(value); }
FUNCTION float float_of_f16(ushort bits) { return float(as_type<half>(bits)); }
FUNCTION ushort f16_of_float(float value) { return as_type<ushort>(half(value)); }
FUNCTION float team_sum(float value) { return simd_sum(value); }
FUNCTION float team_max(float value) { return simd_max(value); }
