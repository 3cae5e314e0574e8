// The strip's residual stream, and the steps that read or add to all of it.

Sums stream[FRAGMENTS];
Left normed[FRAGMENTS];

void turn_stream() ROTATE(Sums, stream, FRAGMENTS)
void turn_normed() ROTATE(Left, normed, FRAGMENTS)
void swap(inout Sums pair[2]) ROTATE(Sums, pair, 2)
#define EACH_STREAM_FRAGMENT(t) EACH(t, FRAGMENTS, turn_stream())
#define EACH_NORMED_FRAGMENT(t) EACH(t, FRAGMENTS, turn_normed())

void add_bias(uint run) {
    EACH_STREAM_FRAGMENT(t) stream[AT(t)] = sum(stream[AT(t)], load_vector(run + t));
}

void normalise() {
    Sums squares = product(stream[0], stream[0]);
    [[unroll]] for (uint t = 1; t < FRAGMENTS; t++) squares = add_squares(squares, stream[t]);
    Sums scale = inverse_rms(squares, WIDTH);
    EACH(t, FRAGMENTS, (turn_stream(), turn_normed())) normed[AT(t)] = keep(product(stream[AT(t)], scale), t);
}

// `start` plus the normalised stream times the matrix column whose fragments begin at `fragment`.
Sums project(uint fragment, Sums start) {
    EACH_NORMED_FRAGMENT(t) start = times_weights(normed[AT(t)], fragment + t, start);
    return start;
}

void add_to_stream(Left left, uint fragment) {
    EACH_STREAM_FRAGMENT(t) stream[AT(t)] = times_weights(left, fragment + t, stream[AT(t)]);
}
