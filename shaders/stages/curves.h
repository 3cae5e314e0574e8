// Between a file's values and the network's. The CPU's forms are src/measure/curve.rs and src/job/raw/mosaic.rs.

#define LN_2 0.69314718f
#define LARGEST_FLOAT 3.402823e38f
#define SLOPE_AT_WHITE (1.055f / 2.4f)
#define FADE_LENGTH 0.7f
#define LONE_CHANGE 0.4f

FUNCTION float with_sign_of(float size, float other) { return other < 0.f ? -size : size; }

FUNCTION float to_display(float value) {
    if (recipe.curve.white == 0.f) return value;
    float light = min(abs(value) / recipe.curve.white, LARGEST_FLOAT);
    float stops = log2(max(light, 1e-6f));
    float bent = light <= 1.f ? 1.055f * exp2(stops / 2.4f) - 0.055f : 1.f + SLOPE_AT_WHITE * LN_2 * stops;
    return with_sign_of(light <= 0.0031308f ? 12.92f * light : bent, value);
}

FUNCTION float from_display(float value) {
    if (recipe.curve.white == 0.f) return value;
    float size = abs(value);
    float stops = size <= 1.f ? 2.4f * log2((size + 0.055f) / 1.055f) : (size - 1.f) / (SLOPE_AT_WHITE * LN_2);
    return with_sign_of((size <= 0.04045f ? size / 12.92f : exp2(stops)) * recipe.curve.white, value);
}

FUNCTION bool covers(float value, int c) { return recipe.curve.lowest[c] <= value && value <= recipe.curve.highest[c]; }
FUNCTION float unclipped(float value, int c) { return (to_display(value) - recipe.curve.black[c]) * recipe.curve.gain[c]; }

// The inverse of the hyperbolic sine: straight through black, and logarithmic in the highlights.
FUNCTION float from_sensor(float light) {
    return recipe.curve.lift + with_sign_of(recipe.curve.slope * LN_2 * log2(abs(light) + sqrt(light * light + 1.f)), light);
}

FUNCTION float forward(float value, int c) {
    float seen = unclipped(value, c);
    return covers(value, c) ? seen : between(seen, 0.f, 1.f);
}

// An estimate of integers holds nothing beyond black and white.
FUNCTION Colour held(Colour colour) {
    if (recipe.source.sample_bytes < 4u) UNROLLED(c, 3) colour.at[c] = between(colour.at[c], 0.f, 1.f);
    return colour;
}

FUNCTION Colour shown(int picture, int x, int y) {
    Colour colour = own_colour(picture, x, y);
    if (recipe.curve.kind == FITTED) UNROLLED(c, 3) colour.at[c] = forward(colour.at[c], c);
    return held(colour);
}

// A value that was clipped stays, unless the network has pulled it back by about as much as it was clipped.
FUNCTION float restore(float value, float result, int c) {
    float display = result / recipe.curve.gain[c] + recipe.curve.black[c];
    float share = between(1.5f - (display - recipe.curve.noisy_up_to) / FADE_LENGTH, 0.f, 1.f);
    if (!covers(value, c)) {
        float seen = unclipped(value, c);
        float excess = seen > 0.5f ? seen - 1.f : -seen, pull = seen > 0.5f ? 1.f - result : result;
        share *= between(2.f * pull / between(excess, 1.1920929e-7f, LONE_CHANGE) - 1.f, 0.f, 1.f);
    }
    float restored = share * from_display(display) + (1.f - share) * value;
    // By its bits, since a driver may assume that floats are finite.
    return (bits_of(restored) & 0x7f800000u) == 0x7f800000u ? value : restored;
}

// The network's result, on the scale of the file's own values.
FUNCTION Colour brought_back(int x, int y) {
    Colour colour = result_colour(x, y);
    if (recipe.way_back == 0u || recipe.spread == ENLARGE) return colour;
    if (recipe.curve.kind == SENSOR) {
        UNROLLED(c, 3) {
            float rising = exp2(between((colour.at[c] - recipe.curve.lift) / (recipe.curve.slope * LN_2), -60.f, 60.f));
            colour.at[c] = recipe.curve.black[c] + 0.5f * (rising - 1.f / rising) / recipe.curve.gain[c];
        }
        return colour;
    }
    Colour own = own_colour(0, x, y), seen = held(own);
    if (recipe.curve.kind == FITTED) UNROLLED(c, 3) colour.at[c] = restore(own.at[c], colour.at[c], c);
    else UNROLLED(c, 3) colour.at[c] += own.at[c] - seen.at[c];
    return colour;
}
