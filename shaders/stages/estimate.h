// The network's estimate and its guides. The CPU's forms are src/picture/resample.rs, src/job/guides/warp.rs and
// src/job/raw/pattern.rs.

// Along one axis, a run of four pixels and their weights.
struct Taps {
    int first;
    float weights[4];
};

// The tables begin with the source's columns, and go on with its rows.
FUNCTION Taps listed_taps(int entry) {
    Taps taps;
    taps.first = int(samples[5 * entry]);
    UNROLLED(i, 4) taps.weights[i] = float_of(samples[5 * entry + 1 + i]);
    return taps;
}

FUNCTION Taps cubic_taps(int at, float moved) {
    const float SLOPE = -0.75f;
    float whole = floor(moved), t = moved - whole;
    Taps taps;
    taps.first = at + int(whole) - 1;
    taps.weights[0] = ((SLOPE * t - 2.f * SLOPE) * t + SLOPE) * t;
    taps.weights[1] = ((SLOPE + 2.f) * t - SLOPE - 3.f) * t * t + 1.f;
    taps.weights[2] = (((-SLOPE - 2.f) * t + 2.f * SLOPE + 3.f) * t - SLOPE) * t;
    taps.weights[3] = (SLOPE - SLOPE * t) * t * t;
    return taps;
}

// Registers cannot be indexed.
FUNCTION float weight_of(Taps taps, int i) {
    return i < 2 ? (i == 0 ? taps.weights[0] : taps.weights[1]) : (i == 2 ? taps.weights[2] : taps.weights[3]);
}

FUNCTION Colour filtered(int picture, Taps across, Taps down) {
    Colour sum = grey(0.f);
    KEPT(j, 4) UNROLLED(i, 4) {
        Colour colour = shown(picture, inside(across.first + i, recipe.size[0]), inside(down.first + j, recipe.size[1]));
        sum = plus_weighted(sum, weight_of(down, j) * across.weights[i], colour);
    }
    return sum;
}

// For a mosaic, the table has the colours of 6x6 sites.
FUNCTION int site_colour(int x, int y) { return int(samples[(y + 6) % 6 * 6 + (x + 6) % 6]); }
FUNCTION bool is_site(int x, int y) { return x >= 0 && y >= 0 && x < recipe.size[0] && y < recipe.size[1]; }

// Beyond an edge, the nearest site of the same colour: for Bayer's pattern, among those a period away.
FUNCTION float site_value(int x, int y) {
    int own_x = x, own_y = y;
    if (!is_site(x, y)) {
        int nearest = 99;
        KEPT(column, 7) KEPT(row, 7) {
            int across = column - 3, down = row - 3, far = across * across + down * down;
            bool is_alike = recipe.is_x_trans == 0u ? column % 2 + row % 2 == 2 : site_colour(x + across, y + down) == site_colour(x, y);
            if (is_alike && is_site(x + across, y + down) && far < nearest) {
                nearest = far;
                own_x = x + across;
                own_y = y + down;
            }
        }
    }
    Lines own = recipe.own;
    return own_value(own.first + uint(own_y - own.area.y) * own.line_words, own_x - own.area.x, 0.f);
}

// A site keeps its own value, and each other colour is the weighted mean of its sites among the 3x3 around.
FUNCTION Colour interpolated(int x, int y) {
    Colour sums = grey(0.f), totals = grey(0.f);
    int own = site_colour(x, y);
    KEPT(row, 3) UNROLLED(column, 3) {
        int colour = site_colour(x + column - 1, y + row - 1);
        float value = site_value(x + column - 1, y + row - 1);
        float weight = colour == own && (row != 1 || column != 1) ? 0.f : float((1 + row % 2) * (1 + column % 2));
        float gain = colour == 0 ? recipe.curve.gain[0] : colour == 1 ? recipe.curve.gain[1] : recipe.curve.gain[2];
        float seen = from_sensor((value - recipe.curve.black[0]) * gain);
        UNROLLED(c, 3) {
            sums.at[c] += c == colour ? weight * seen : 0.f;
            totals.at[c] += c == colour ? weight : 0.f;
        }
    }
    UNROLLED(c, 3) sums.at[c] /= max(totals.at[c], 1.f);
    return sums;
}

// Pictures after the first are guides. A short clip's neighbours are repeated, and without any a guide is the estimate.
FUNCTION Colour estimate(int picture, int x, int y) {
    if (recipe.spread == INTERPOLATE) return interpolated(x - recipe.margin[0], y - recipe.margin[1]);
    Area area = recipe.source.area;
    Taps across, down;
    int shown_picture = 0;
    if (recipe.spread == ENLARGE) {
        across = listed_taps(x - area.x);
        down = listed_taps(area.width + y - area.y);
    } else if (picture > 0 && recipe.neighbours > 0) {
        int neighbour = (picture - 1) % recipe.neighbours, width = recipe.size[0], height = recipe.size[1];
        across = cubic_taps(x, float(width) * stretched(launch.from, 2 * neighbour, x, y, width, height));
        down = cubic_taps(y, float(height) * stretched(launch.from, 2 * neighbour + 1, x, y, width, height));
        shown_picture = 1 + neighbour;
    } else {
        return shown(0, x, y);
    }
    return filtered(shown_picture, across, down);
}
