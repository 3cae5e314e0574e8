// The search for the motion from a frame to each of its neighbours. The CPU's form is src/job/guides, and
// src/backend/stages/motion.rs puts these steps in order. Each thread takes one place of one plane.
//
// Brightness has a plane for each picture. Motion and its pulls have two for each neighbour: across, then down.

#define CELL 4
#define DAMPING (9.f / (255.f * 255.f))

FUNCTION uint place_in(Planes planes, int plane, int x, int y) {
    return planes.first + uint((plane * planes.height + inside(y, planes.height)) * planes.width + inside(x, planes.width));
}

FUNCTION float value_at(Planes planes, int plane, int x, int y) { return float_of(samples[place_in(planes, plane, x, y)]); }
FUNCTION void set(int plane, int x, int y, float value) { samples[place_in(launch.to, plane, x, y)] = bits_of(value); }

FUNCTION float blend(float first, float second, float share) { return first + share * (second - first); }

FUNCTION float bilinear(Planes planes, int plane, float x, float y) {
    x = between(x, 0.f, float(planes.width - 1));
    y = between(y, 0.f, float(planes.height - 1));
    int left = int(x), top = int(y);
    float rows[2];
    UNROLLED(i, 2) rows[i] = blend(value_at(planes, plane, left, top + i), value_at(planes, plane, left + 1, top + i), x - float(left));
    return blend(rows[0], rows[1], y - float(top));
}

// As if the plane had this size.
FUNCTION float stretched(Planes planes, int plane, int x, int y, int width, int height) {
    return bilinear(planes, plane, (float(x) + 0.5f) * (float(planes.width) / float(width)) - 0.5f,
                    (float(y) + 0.5f) * (float(planes.height) / float(height)) - 0.5f);
}

// At half the picture's size.
FUNCTION float brightness(int picture, int x, int y) {
    float sum = 0.f;
    KEPT(corner, recipe.size[0] > 1 ? 4 : 0) {
        Colour colour = shown(picture, 2 * x + corner % 2, inside(2 * y + corner / 2, recipe.size[1]));
        sum += colour.at[0] + colour.at[1] + colour.at[2];
    }
    return sum / 12.f;
}

FUNCTION float halved(Planes planes, int plane, int x, int y) {
    float sum = 0.f;
    UNROLLED(corner, 4) sum += value_at(planes, plane, 2 * x + corner % 2, 2 * y + corner / 2);
    return sum / 4.f;
}

FUNCTION float tent(Planes planes, int plane, int x, int y) {
    float rows[3];
    UNROLLED(i, 3) {
        rows[i] = value_at(planes, plane, x - 1, y - 1 + i) + 2.f * value_at(planes, plane, x, y - 1 + i) +
                  value_at(planes, plane, x + 1, y - 1 + i);
    }
    return (rows[0] + 2.f * rows[1] + rows[2]) / 16.f;
}

FUNCTION float middle(float before, float own, float after) { return between(own, min(before, after), max(before, after)); }

FUNCTION float median(Planes planes, int plane, int x, int y) {
    float rows[3];
    UNROLLED(i, 3) {
        rows[i] = middle(value_at(planes, plane, x - 1, y - 1 + i), value_at(planes, plane, x, y - 1 + i),
                         value_at(planes, plane, x + 1, y - 1 + i));
    }
    return middle(rows[0], rows[1], rows[2]);
}

// Of the frame's own brightness: across for axis 0, and down for 1.
FUNCTION float gradient(Planes level, int axis, int x, int y) {
    return (value_at(level, 0, x + 1 - axis, y + axis) - value_at(level, 0, x - 1 + axis, y - axis)) / 2.f;
}

// A cell's mean of the gradients' products: xx, xy or yy.
FUNCTION float product(Planes level, int plane, int column, int row) {
    int width = min(CELL, level.width - CELL * column), height = min(CELL, level.height - CELL * row);
    float sum = 0.f;
    KEPT(down, height) KEPT(across, width) {
        int x = CELL * column + across, y = CELL * row + down;
        sum += gradient(level, plane / 2, x, y) * gradient(level, (plane + 1) / 2, x, y);
    }
    return sum / float(width * height);
}

// A cell's mean of each gradient times the difference that the motion leaves.
FUNCTION void set_pulls(Planes level, Planes motion, int neighbour, int column, int row) {
    int width = min(CELL, level.width - CELL * column), height = min(CELL, level.height - CELL * row);
    float sums[2];
    UNROLLED(axis, 2) sums[axis] = 0.f;
    // Without a branch in a row, its pixels' reads do not wait for each other.
    KEPT(down, height) UNROLLED(across, CELL) {
        int x = CELL * column + across, y = CELL * row + down;
        float moved_x = float(x) + float(level.width) * stretched(motion, 2 * neighbour, x, y, level.width, level.height);
        float moved_y = float(y) + float(level.height) * stretched(motion, 2 * neighbour + 1, x, y, level.width, level.height);
        float difference = value_at(level, 0, x, y) - bilinear(level, 1 + neighbour, moved_x, moved_y);
        UNROLLED(axis, 2) sums[axis] += gradient(level, axis, x, y) * (across < width ? difference : 0.f);
    }
    UNROLLED(axis, 2) set(2 * neighbour + axis, column, row, sums[axis] / float(width * height));
}

// One step of at most a pixel each way, towards the least squared difference.
FUNCTION void refine(Planes level, Planes pulls, Planes products, int neighbour, int x, int y) {
    float xx = value_at(products, 0, x, y) + DAMPING, xy = value_at(products, 1, x, y), yy = value_at(products, 2, x, y) + DAMPING;
    float across = tent(pulls, 2 * neighbour, x, y), down = tent(pulls, 2 * neighbour + 1, x, y);
    UNROLLED(axis, 2) {
        float pixels = between((axis == 0 ? yy * across - xy * down : xx * down - xy * across) / (xx * yy - xy * xy), -1.f, 1.f);
        float moved = value_at(launch.to, 2 * neighbour + axis, x, y);
        set(2 * neighbour + axis, x, y, moved + pixels / float(axis == 0 ? level.width : level.height));
    }
}

FUNCTION void search(int x, int row) {
    int plane = row / launch.to.height, y = row % launch.to.height;
    Planes from = launch.from;
    if (launch.kind == BRIGHTNESS) set(plane, x, y, brightness(plane, x, y));
    else if (launch.kind == HALVE) set(plane, x, y, halved(from, plane, x, y));
    else if (launch.kind == TENT) set(plane, x, y, tent(from, plane, x, y));
    else if (launch.kind == PRODUCTS) set(plane, x, y, product(launch.level, plane, x, y));
    else if (launch.kind == MEDIAN) set(plane, x, y, median(from, plane, x, y));
    else if (launch.kind == PULLS) set_pulls(launch.level, from, plane, x, y);
    else if (launch.kind == REFINE) refine(launch.level, from, launch.products, plane, x, y);
    else set(plane, x, y, from.width == 0 ? 0.f : stretched(from, plane, x, y, launch.to.width, launch.to.height));
}
