// The last pass: adds up the head's overlapping patches, in a fixed order, and writes the pixels.

struct Finish {
    float mix[3][3];  // from the sum of the patches to the change that is applied
    uint sample_bytes;
    Pixels source, target;
    FeatureMap patches;
    int first_row;  // of the target; those above it are left alone
};

template <typename Sample>
INLINE void write_sample(DEVICE void* target, uint at, float value, float white) {
    static_cast<DEVICE Sample*>(target)[at] = Sample(saturate_unit(value) * white + 0.5f);
}

// A group of 64x2 threads covers 64x8 pixels.
INLINE void write_pixels(OWN const Finish& args, uint2 group, uint member, DEVICE const unsigned short* arena,
                         DEVICE const void* source, DEVICE void* target, DEVICE uint* not_finite) {
    int x = args.target.x + 64 * group.x + member % 64;
    EACH(step, 4) {
        int y = args.target.y + args.first_row + 8 * group.y + member / 64 * 4 + step;
        if (x >= args.target.x + args.target.width || y >= args.target.y + args.target.height) return;
        // Token t covers pixels 2t - 1 to 2t + 2.
        float change[3] = {};
        EACH(dy, 2) EACH(dx, 2) {
            int2 token = {(x + 1) / 2 - dx, (y + 1) / 2 - dy};
            if (!args.patches.holds(token)) continue;
            uint at = 8 * args.patches.cell(token, PATCH_CELLS) + 3 * (4 * (y + 1 - 2 * token.y) + x + 1 - 2 * token.x);
            EACH(c, 3) change[c] += unpack(read_cached(arena + at + c)).x;
        }
        if (!isfinite(change[0] + change[1] + change[2])) *not_finite = 1;
        Rgb<float> pixel[1];
        uint place[1] = {args.source.index(x, y)};
        read_pixels(pixel, source, place, args.sample_bytes);
        float noisy[3] = {pixel[0].r, pixel[0].g, pixel[0].b};
        EACH(c, 3) {
            float clean = noisy[c] + (args.mix[c][0] * change[0] + args.mix[c][1] * change[1] + args.mix[c][2] * change[2]);
            uint at = 3 * args.target.index(x, y) + c;
            if (args.sample_bytes == 1) write_sample<unsigned char>(target, at, clean, 255);
            if (args.sample_bytes == 2) write_sample<unsigned short>(target, at, clean, 65535);
            if (args.sample_bytes == 4) static_cast<DEVICE float*>(target)[at] = clean;
        }
    }
}
