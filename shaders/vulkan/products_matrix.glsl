// The products that add to either kind of sums. Included once for each, with KIND and KIND_PART set.

// Parts run down a fragment, then across it.
void turn(inout KIND sums) ROTATE(KIND_PART, sums, SUM_PARTS)
void turn_column(inout KIND sums) { [[unroll]] for (uint m = 0; m < DOWN; m++) turn(sums); }

// Adds column k of `left`'s parts, times `right`, to column n of `sums`'s.
KIND multiply_add(Left left, RightPart right, KIND sums, uint k, uint n) {
    [[unroll]] for (uint m = 0; m < DOWN; m++) {
        sums[n * DOWN + m] = coopMatMulAdd(left[k * DOWN + m], right, sums[n * DOWN + m]);
    }
    return sums;
}

KIND times_weights(Left left, uint fragment, KIND sums) {
    EACH_RIGHT_PART sums = multiply_add(left, weight_part(0, fragment, k, n), sums, AT(k), AT(n));
    return sums;
}

KIND times_strip_weights(Left left, uint fragment, KIND sums) {
    EACH_RIGHT_PART [[unroll]] for (uint strip = 0; strip < STRIPS; strip++) {
        RightPart right = weight_part(strip, fragment, k, n);
        [[unroll]] for (uint m = strip * STRIP_DOWN; m < (strip + 1) * STRIP_DOWN; m++) {
            sums[AT(n) * DOWN + m] = coopMatMulAdd(left[AT(k) * DOWN + m], right, sums[AT(n) * DOWN + m]);
        }
    }
    return sums;
}

#undef KIND
#undef KIND_PART
