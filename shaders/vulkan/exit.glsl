// The three ways to hand the residual stream on.

void write_tokens() {
    EACH_STREAM_FRAGMENT(t) store(stream[AT(t)], TOKENS, t);
    scatter(WIDTH / 8);
}

// The 48 values of a patch are padded to two fragments.
void head() {
    EACH(t, FRAGMENTS, (turn_stream(), turn_normed())) normed[AT(t)] = keep(stream[AT(t)], t);
    Sums patches[2];
    EACH(column, 2, swap(patches)) patches[AT(column)] = project(EXIT_FRAGMENTS + column * FRAGMENTS, zeros());
    barrier();
    EACH(column, 2, swap(patches)) store(patches[AT(column)], TOKENS, column);
    scatter(PATCH_CELLS);
}

// The window's 16 parents, from the tokens that write_tokens left in shared memory. Teams take the
// parents' fragments in turn.
void merge() {
    const uint TURNS = (PARENT_FRAGMENTS + TEAMS - 1) / TEAMS;
    Sums merged[TURNS];
    barrier();
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
        uint column = turn * TEAMS + first_row() / ROWS;
        merged[turn] = zeros();
        if (column >= PARENT_FRAGMENTS) continue;
        merged[turn] = load_vector(EXIT_BIAS + column);
        [[dont_unroll]] for (uint place = 0; place < 4; place++) {
            UNROLL for (uint t = 0; t < FRAGMENTS; t++) {
                uint fragment = EXIT_FRAGMENTS + (column * 4 + place) * FRAGMENTS + t;
                merged[turn] = times_weights(left_of_tokens(ROWS * place, t), fragment, merged[turn]);
            }
        }
    }
    barrier();
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) store(merged[turn], TOKENS, turn);
    team_barrier();
    UNROLL for (uint first = 0; first < ROWS; first += ROWS_AT_ONCE) {
        uint row = first + lane() / 4;
        ivec2 parent = row_token(row) >> 1;
        if (!holds(pass.parents, parent)) continue;
        uint start = token_cell(pass.parents, parent, PARENT_WIDTH / 8) + lane() % 4;
        [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
            uint column = turn * TEAMS + first_row() / ROWS;
            if (column < PARENT_FRAGMENTS) {
                arena[start + 4 * column] = read_cell(TOKENS, first_row() + row, 4 * turn + lane() % 4);
            }
        }
    }
}
