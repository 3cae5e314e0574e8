// The fused block, for one WIDTH.

struct BlockArguments {
    Pass pass;
    Layer layer;
};

kernel void block(constant BlockArguments& arguments [[buffer(0)]], device const uint4* weights [[buffer(1)]],
                  device const float4* numbers [[buffer(2)]], device uint4* arena [[buffer(3)]],
                  device const uint* source [[buffer(4)]], threadgroup uint4* memory [[threadgroup(0)]],
                  uint2 group [[threadgroup_position_in_grid]], uint member [[thread_index_in_threadgroup]]) {
    BlockArguments own = arguments;
    Buffers buffers = {weights, numbers, arena, source};
    Window window = {own.pass, own.layer, buffers, memory, {int(group.x), int(group.y)}, member};
    run_block(window);
}
