// The last pass of the fused network, and the loop that measures the ceiling.

kernel void finish(constant Finish& arguments [[buffer(0)]], device const ushort* arena [[buffer(1)]],
                   device const uint* source [[buffer(2)]], device uint* target [[buffer(3)]],
                   device uint* not_finite [[buffer(4)]], uint2 group [[threadgroup_position_in_grid]],
                   uint member [[thread_index_in_threadgroup]]) {
    Finish own = arguments;
    write_pixels(own, group, member, arena, source, target, not_finite);
}

kernel void ceiling(constant uint& unused [[buffer(0)]], device const uint4* weights [[buffer(1)]],
                    device uint* sink [[buffer(2)]], uint member [[thread_index_in_threadgroup]]) {
    only_multiply(member, weights, sink);
}
