// The three ways to hand the residual stream on.

void write_tokens() {
    EACH_STREAM_FRAGMENT(t) store(as_halves(stream[AT(t)]), TOKENS, t);
    scatter(WIDTH / 8);
}

// The 48 values of a patch are padded to two fragments. They are the picture's change, so they are summed in f32.
void head() {
    EACH(t, FRAGMENTS, (turn_stream(), turn_normed())) normed[AT(t)] = keep(as_halves(stream[AT(t)]), t);
    HalfSums patches[2];
    seek(EXIT_FRAGMENTS, 0);
    EACH(column, 2, swap(patches)) {
        Sums sums = zeros();
        EACH_NORMED_FRAGMENT(t) sums = times_weights(normed[AT(t)], column * FRAGMENTS + t, sums);
        patches[AT(column)] = as_halves(sums);
    }
    barrier();
    EACH(column, 2, swap(patches)) store(patches[AT(column)], TOKENS, column);
    scatter(PATCH_CELLS);
}

Sums add_corner(Sums sums, uint column, uint step, uint corner) {
    seek(EXIT_FRAGMENTS + (column * 4 + corner) * FRAGMENTS, step * 4 * FRAGMENTS);
    UNROLL for (uint t = 0; t < FRAGMENTS; t++) sums = times_strip_weights(left_of_strip(corner, t), t, sums);
    return sums;
}

// The window's 16 parents, from the tokens that write_tokens left in shared memory. In each turn, the rows of
// the four strips make four of the parents' fragments.
void merge() {
    const uint TURNS = (PARENT_FRAGMENTS + 3) / 4;
    HalfSums merged[TURNS];
    barrier();
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
        uint column = 4 * turn + first_row() / STRIP_ROWS;
        merged[turn] = half_zeros();
        if (column >= PARENT_FRAGMENTS) continue;
        // Beyond the last fragment, a team's second strip repeats its first.
        uint step = column + 1 < PARENT_FRAGMENTS ? 1 : 0;
        Sums sums = as_sums(load_strip_vectors(EXIT_BIAS + column, step));
        LONG_LOOP(corner, 4, sums = add_corner(sums, column, step, corner))
        merged[turn] = as_halves(sums);
    }
    barrier();
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) store(merged[turn], TOKENS, turn);
    team_barrier();
    UNROLL for (uint first = 0; first < ROWS; first += ROWS_AT_ONCE) {
        uint row = first_row() + first + lane() / 4;
        ivec2 parent = row_token(row) >> 1;
        if (!holds(pass.parents, parent)) continue;
        uint start = token_cell(pass.parents, parent, PARENT_WIDTH / 8) + lane() % 4;
        [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
            uint column = 4 * turn + row / STRIP_ROWS;
            if (column < PARENT_FRAGMENTS) arena[start + 4 * column] = read_cell(TOKENS, row, 4 * turn + lane() % 4);
        }
    }
}
