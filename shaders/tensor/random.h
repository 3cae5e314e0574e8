// Widynski's Squares generator: the twin of src/squares.rs.

FUNCTION u64 squares_round(u64 state, u64 weyl) {
    u64 sum = state * state + weyl;
    return (sum << 32) | (sum >> 32);
}

FUNCTION uint squares_draw(u64 key, u64 counter) {
    u64 here = counter * key, next = here + key;
    return uint(squares_round(squares_round(squares_round(squares_round(here, here), next), here), next));
}

FUNCTION u64 join_halves(uint low, uint high) { return (u64(high) << 32) | u64(low); }

enum { DRAW_U32, DRAW_F32, DRAW_BF16 };

struct Random { uint count, kind, key_low, key_high, offset_low, offset_high; };

// A float takes as many of the draw's top bits as it can hold exactly, so nothing is rounded up to 1.
KERNEL(fill_random, Random, OUT(1, uint, words)) {
    if (THREAD >= args.count) return;
    u64 counter = join_halves(args.offset_low, args.offset_high) + u64(THREAD);
    uint bits = squares_draw(join_halves(args.key_low, args.key_high), counter);
    if (args.kind == DRAW_U32) words[THREAD] = bits;
    else if (args.kind == DRAW_F32) store_stored(words, THREAD, STORED_F32, float(bits >> 8) * (1.0f / 16777216.0f));
    else store_stored(words, THREAD, STORED_BF16, float(bits >> 24) * (1.0f / 256.0f));
}
