// Which token each row of a window stands for, and the copies between the arena and shared memory.
//
// A strip is the 16 tokens that have the same corner of their 2x2 groups (docs/architecture.md draws it).
// A merge or expand has other weights for each corner, so all of a strip is multiplied by the same ones.
// Mirroring keeps a token's corner.

// Four invocations copy a row together.
const uint ROWS_AT_ONCE = TEAM_SIZE / 4;

ivec2 row_token(uint row) {
    return pass.origin + 8 * ivec2(gl_WorkGroupID.xy) + ivec2(row % 4 * 2 + row / 16 % 2, row / 4 % 4 * 2 + row / 32);
}

// Without a branch, which would keep the next reads waiting. Only a small index passes a whole period, so floats suffice.
int mirror(int index, int size) {
    uint period = uint(max(2 * size - 2, 1)), distance = uint(abs(index));
    uint folded = distance - (distance < period ? 0 : uint((float(distance) + 0.5) / float(period)) * period);
    return int(min(folded, period - folded));
}

ivec2 mirrored_token(uint row) {
    ivec2 token = row_token(row);
    return ivec2(mirror(token.x, pass.grid.x), mirror(token.y, pass.grid.y));
}

// Fills the team's rows of TOKENS from `map`, which is `levels_up` coarser than the window.
void gather(FeatureMap map, uint cells, int levels_up) {
    team_barrier();
    UNROLL for (uint first = 0; first < ROWS; first += ROWS_AT_ONCE) {
        uint row = first_row() + first + lane() / 4;
        uint start = token_cell(map, mirrored_token(row) >> levels_up, cells) + lane() % 4;
        UNROLL for (uint step = 0; step < cells; step += 4) {
            write_cell(TOKENS, row, step + lane() % 4, arena[start + step]);
        }
    }
    team_barrier();
}

// Copies the team's rows of TOKENS to the output. Mirrored tokens lie outside it.
void scatter(uint cells) {
    team_barrier();
    UNROLL for (uint first = 0; first < ROWS; first += ROWS_AT_ONCE) {
        uint row = first_row() + first + lane() / 4;
        ivec2 token = row_token(row);
        if (!holds(pass.tokens_out, token)) continue;
        uint start = token_cell(pass.tokens_out, token, cells);
        UNROLL for (uint step = 0; step < cells; step += 4) {
            uint cell = step + lane() % 4;
            if (cells % 4 == 0 || cell < cells) arena[start + cell] = read_cell(TOKENS, row, cell);
        }
    }
}
