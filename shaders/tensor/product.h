// Batches of matrix products with any strides. A group makes one 64x64 fragment of one product.
// The prelude supplies the arithmetic: `FragmentSums`, whose members share out the fragment among the group.

struct Strides { uint offset, outer, inner, row, column; };

struct Product {
    uint inner_batch, rows, columns, depth, addends;
    float scale;
    // `right` comes transposed, so that the columns of both factors run along the depth.
    Strides left, right, first_addend, second_addend, result;
};

struct Element { uint outer, inner, row, column; };

FUNCTION uint index_of(Strides strides, Element element) {
    return strides.offset + element.outer * strides.outer + element.inner * strides.inner + element.row * strides.row +
           element.column * strides.column;
}

// Copies FRAGMENT rows by SLICE columns of a factor, from `corner` on, into `slice` as [column][row].
// Beyond the factor's edges it writes zeros. Neighbouring threads read neighbouring addresses.
template <typename SharedPointer>
FUNCTION void stage_slice(SharedPointer slice, DEVICE const float* factor, Strides strides, Element corner,
                          uint rows, uint depth, uint member) {
    bool along_depth = strides.column == 1;
    uint row = along_depth ? member / SLICE : member % FRAGMENT, row_step = along_depth ? GROUP_SIZE / SLICE : 0;
    uint column = along_depth ? member % SLICE : member / FRAGMENT, column_step = along_depth ? 0 : GROUP_SIZE / FRAGMENT;
    uint at = index_of(strides, corner) + row * strides.row + column * strides.column;
#pragma unroll
    for (uint turn = 0; turn < FRAGMENT * SLICE / GROUP_SIZE; turn++) {
        bool inside = row < rows - corner.row && column < depth - corner.column;
        slice[column * PITCH + row] = inside ? factor[at] : 0.0f;
        row += row_step;
        column += column_step;
        at += row_step * strides.row + column_step * strides.column;
    }
}

KERNEL(multiply, Product, IN(1, float, left), IN(2, float, right), IN(3, float, first_addend),
       IN(4, float, second_addend), OUT(5, float, result)) {
    // Holds a slice of each factor while the sums grow, and then the finished fragment.
    SHARED float staged[FRAGMENT * PITCH];
    uint across = (args.columns + FRAGMENT - 1) / FRAGMENT, down = (args.rows + FRAGMENT - 1) / FRAGMENT;
    uint item = GROUP / across / down, outer = item / args.inner_batch, inner = item % args.inner_batch;
    uint first_row = GROUP / across % down * FRAGMENT, first_column = GROUP % across * FRAGMENT;

    FragmentSums sums;
    sums.clear();
    for (uint k = 0; k < args.depth; k += SLICE) {
        Element left_corner = {outer, inner, first_row, k}, right_corner = {outer, inner, first_column, k};
        stage_slice(&staged[0], left, args.left, left_corner, args.rows, args.depth, MEMBER);
        stage_slice(&staged[SLICE * PITCH], right, args.right, right_corner, args.columns, args.depth, MEMBER);
        group_barrier();
        sums.add_product(&staged[0], &staged[SLICE * PITCH], MEMBER);
        group_barrier();
    }
    sums.store(&staged[0], MEMBER);
    group_barrier();

    uint column = MEMBER % FRAGMENT, rows = min(uint(FRAGMENT), args.rows - first_row);
    if (first_column + column >= args.columns) return;
#pragma unroll 8
    for (uint row = MEMBER / FRAGMENT; row < rows; row += GROUP_SIZE / FRAGMENT) {
        Element element = {outer, inner, first_row + row, first_column + column};
        float value = args.scale * staged[row * PITCH + column];
        if (args.addends > 0) value += first_addend[index_of(args.first_addend, element)];
        if (args.addends > 1) value += second_addend[index_of(args.second_addend, element)];
        result[index_of(args.result, element)] = value;
    }
}
