// Samples as files hold them, and colours with white at 1. The CPU's form of Y'CbCr is src/picture/codec/y4m/colour.rs.

#define OF_RED 0.2126f
#define OF_BLUE 0.0722f
#define OF_GREEN (1.f - OF_RED - OF_BLUE)

FUNCTION float between(float value, float least, float most) { return min(max(value, least), most); }
FUNCTION int inside(int at, int size) { return min(max(at, 0), size - 1); }

FUNCTION Colour grey(float value) {
    Colour colour;
    UNROLLED(c, 3) colour.at[c] = value;
    return colour;
}

FUNCTION Colour plus_weighted(Colour sum, float weight, Colour colour) {
    UNROLLED(c, 3) sum.at[c] += weight * colour.at[c];
    return sum;
}

// `word` holds sample `index` of its row.
FUNCTION float code_in(uint word, int index, uint sample_bytes) {
    uint code = (word >> (uint(index) * sample_bytes % 4u * 8u)) & (sample_bytes == 1u ? 0xffu : 0xffffu);
    return sample_bytes == 4u ? float_of(word) : float(code);
}

FUNCTION uint to_code(Lines lines, float value, float shift) {
    if (lines.sample_bytes == 4u) return bits_of(value);
    return uint(between((value - shift) / lines.gain, 0.f, lines.largest_code) + 0.5f);
}

FUNCTION float own_value(uint row, int index, float shift) {
    uint word = samples[row + uint(index) * recipe.own.sample_bytes / 4u];
    return code_in(word, index, recipe.own.sample_bytes) * recipe.own.gain + shift;
}

// Picture 0 is the frame itself, and the others are its neighbours.
FUNCTION Colour own_colour(int picture, int x, int y) {
    Lines own = recipe.own;
    x -= own.area.x;
    y -= own.area.y;
    uint line = own.first + uint(picture) * own.picture_words + uint(y >> own.down) * own.line_words;
    Colour colour;
    if (own.channels > 0) {
        UNROLLED(c, 3) colour.at[c] = own_value(line, own.channels == 3 ? 3 * x + c : x, 0.f);
        return colour;
    }
    uint chroma = line + (own.row_words << own.down);
    float luma = own_value(line + uint(y & own.down) * own.row_words, x, own.shift);
    float blue = (2.f - 2.f * OF_BLUE) * own_value(chroma, x >> own.right, own.chroma_shift);
    float red = (2.f - 2.f * OF_RED) * own_value(chroma + own.chroma_words, x >> own.right, own.chroma_shift);
    colour.at[0] = luma + red;
    colour.at[1] = luma - OF_RED / OF_GREEN * red - OF_BLUE / OF_GREEN * blue;
    colour.at[2] = luma + blue;
    return colour;
}

FUNCTION Colour result_colour(int x, int y) {
    Lines lines = recipe.target;
    uint row = uint(y - lines.area.y) * lines.line_words;
    Colour colour;
    UNROLLED(c, 3) {
        int index = 3 * (x - lines.area.x) + c;
        colour.at[c] = code_in(target[row + uint(index) * lines.sample_bytes / 4u], index, lines.sample_bytes) * lines.gain;
    }
    return colour;
}

// Y', Cb or Cr.
FUNCTION float component(Colour colour, int plane) {
    float luma = OF_RED * colour.at[0] + OF_GREEN * colour.at[1] + OF_BLUE * colour.at[2];
    if (plane == 0) return luma;
    return plane == 1 ? (colour.at[2] - luma) / (2.f - 2.f * OF_BLUE) : (colour.at[0] - luma) / (2.f - 2.f * OF_RED);
}
