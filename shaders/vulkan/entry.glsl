// The three ways to start the residual stream.

const float INPUT_GAIN = 4.0;

void read_tokens() {
    gather(pass.tokens_in, WIDTH / 8, 0);
    EACH_STREAM_FRAGMENT(t) stream[AT(t)] = as_stream(load_tokens(t));
}

// Each invocation reads one line of a token's 4x4 pixels: 12 values, padded to 16.
void read_patches(uint picture) {
    int column = int(picture * (uint(pass.source.width) / max(PICTURES, 1)));
    UNROLL for (uint first = 0; first < ROWS; first += ROWS_AT_ONCE) {
        uint row = first_row() + first + lane() / 4, line = lane() % 4;
        ivec2 corner = 2 * mirrored_token(row) - 1;
        int y = mirror(corner.y + int(line), pass.picture.y);
        vec3 p[4];
        [[unroll]] for (int i = 0; i < 4; i++) {
            ivec2 pixel = ivec2(column + mirror(corner.x + i, pass.picture.x), y);
            p[i] = (read_pixel(pass.source, pixel, pass.sample_bytes) - 0.5) * INPUT_GAIN;
        }
        write_cell(TOKENS, row, 2 * line, uvec4(
            packHalf2x16(p[0].rg), packHalf2x16(vec2(p[0].b, p[1].r)), packHalf2x16(p[1].gb), packHalf2x16(p[2].rg)));
        write_cell(TOKENS, row, 2 * line + 1, uvec4(packHalf2x16(vec2(p[2].b, p[3].r)), packHalf2x16(p[3].gb), 0, 0));
    }
    team_barrier();
}

void add_patches(uint picture) {
    seek(2 * FRAGMENTS * picture, 0);
    UNROLL for (uint k = 0; k < 2; k++) {
        Left patches = left_of_tokens(k);
        EACH_STREAM_FRAGMENT(t) stream[AT(t)] = times_weights(patches, 2 * t + k, stream[AT(t)]);
    }
}

void embed() {
    read_patches(0);
    EACH_STREAM_FRAGMENT(t) stream[AT(t)] = as_stream(load_vector(t));
    add_patches(0);
    [[dont_unroll]] for (uint guide = 1; guide < PICTURES; guide++) {
        team_barrier();
        read_patches(guide);
        add_patches(guide);
    }
}

// The team's columns of the matrix start at `column`, and this is their row k.
void add_parents(uint column, uint k) {
    Left parents = left_of_tokens(k);
    seek(column * PARENT_FRAGMENTS + k, FRAGMENTS * PARENT_FRAGMENTS);
    EACH_STREAM_FRAGMENT(t) stream[AT(t)] = times_strip_weights(parents, t * PARENT_FRAGMENTS, stream[AT(t)]);
}

// Adds the expanded parents to the skip, which is already in the stream.
void expand() {
    gather(pass.parents, PARENT_WIDTH / 8, 1);
    uint column = first_row() / STRIP_ROWS * FRAGMENTS;
    EACH_STREAM_FRAGMENT(t) stream[AT(t)] = sum(stream[AT(t)], load_strip_vectors(column + t, FRAGMENTS));
    LONG_LOOP(k, PARENT_FRAGMENTS, add_parents(column, k))
}
