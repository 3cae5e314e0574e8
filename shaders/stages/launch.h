// What each thread of a launch does. A group has 32x4 of them.

// Samples on their way into words.
struct Filling { uint at, word, bits; };

FUNCTION Filling with_code(Filling filling, uint code, uint sample_bytes, bool is_estimate) {
    filling.word |= code << filling.bits;
    filling.bits += 8u * sample_bytes;
    if (filling.bits < 32u) return filling;
    if (is_estimate) source[filling.at] = filling.word;
    else finished[filling.at] = filling.word;
    filling.at++;
    filling.word = filling.bits = 0u;
    return filling;
}

// The pixels that fill three words of a row of the source.
FUNCTION void write_estimate(int triple, int row) {
    Lines lines = recipe.source;
    int pixels = 4 / int(lines.sample_bytes), y = lines.area.y + row / recipe.pictures;
    Filling filling = {uint(row) * lines.row_words + 3u * uint(triple), 0u, 0u};
    KEPT(i, pixels) {
        Colour colour = estimate(row % recipe.pictures, lines.area.x + inside(triple * pixels + i, lines.area.width), y);
        UNROLLED(c, 3) filling = with_code(filling, to_code(lines, colour.at[c], 0.f), lines.sample_bytes, true);
    }
}

// Of the pixels that one sample of the plane covers. Padding covers none.
FUNCTION Colour mean_result(int plane, int column, int top) {
    Lines lines = recipe.finished;
    int right = plane > 0 ? lines.right : 0, down = plane > 0 ? lines.down : 0, left = column << right;
    int width = min(1 << right, lines.area.width - left), height = min(1 << down, lines.area.height - top);
    Colour mean = grey(0.f);
    KEPT(y, height) KEPT(x, width) {
        mean = plus_weighted(mean, 1.f / float(width * height), brought_back(lines.area.x + left + x, lines.area.y + top + y));
    }
    return mean;
}

// One word of a line, or for RGB three.
FUNCTION void write_finished(uint place, int line) {
    Lines lines = recipe.finished;
    uint luma_words = lines.row_words << lines.down;
    int plane = place < luma_words ? 0 : 1 + int((place - luma_words) / lines.chroma_words);
    int top = (line << lines.down) + (plane == 0 ? int(place / lines.row_words) : 0), count = 4 / int(lines.sample_bytes);
    int first = count * int(plane == 0 ? place % lines.row_words : (place - luma_words) % lines.chroma_words);
    Filling filling = {uint(line) * lines.line_words + place * uint(max(lines.channels, 1)), 0u, 0u};
    KEPT(i, count) {
        Colour colour = mean_result(plane, first + i, top);
        if (lines.channels == 0) colour.at[0] = component(colour, plane);
        UNROLLED(c, 3) if (c == 0 || lines.channels == 3) {
            uint code = to_code(lines, colour.at[c], plane > 0 ? lines.chroma_shift : lines.shift);
            filling = with_code(filling, code, lines.sample_bytes, false);
        }
    }
}

FUNCTION void run(uint group_x, uint group_y, uint member) {
    int x = int(32u * group_x + member % 32u), y = int(4u * group_y + member / 32u);
    if (x >= launch.threads.width || y >= launch.threads.height) return;
    if (launch.kind == ESTIMATE) write_estimate(x, launch.threads.y + y);
    else if (launch.kind == FINISH) write_finished(uint(x), launch.threads.y + y);
    else search(x, y);
}
