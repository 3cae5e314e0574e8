// The pixel stages: from a file's own samples to the network's estimate, and from its result back.
//
// This folder is compiled as GLSL, CUDA and Metal, so it keeps to what they share: scalars, structures and
// functions that take values. Each language supplies FUNCTION, UNROLLED, KEPT, float_of and bits_of, and has in scope:
//   launch    what this launch does
//   recipe    the same for all of a tile's launches
//   samples   the words after the recipe: tables, the file's samples, and room for the search for motion
//   source, target, finished   the words of the estimate, of the network's result, and of what goes back
//
// These structures are laid out as in src/backend/stages/arguments.rs.

struct Area { int x, y, width, height; };

// The samples of an area, as src/backend/stages/lines.rs draws them.
struct Lines {
    Area area;
    uint first;
    uint sample_bytes;
    int channels;  // 1 or 3 that are interleaved; 0 for the planes of Y'CbCr
    int right, down;  // how often chroma is halved
    uint row_words, chroma_words, line_words, picture_words;
    // A code times the gain, plus a shift, is a value with white at 1.
    float gain, shift, chroma_shift, largest_code;
};

#define STRAIGHT 0u
#define FITTED 1u
#define SENSOR 2u

struct Curve {
    uint kind;
    float white;  // FITTED: where linear light's logarithm begins, or 0 for display values
    float noisy_up_to;
    float slope, lift;  // SENSOR
    float black[3], gain[3], lowest[3], highest[3];
};

#define AS_IT_IS 0u
#define ENLARGE 1u
#define INTERPOLATE 2u

struct Recipe {
    Lines own, source, target, finished;
    Curve curve;
    uint spread;
    int size[2], margin[2];  // of the file's samples
    uint is_x_trans;
    int pictures, neighbours;
    uint way_back;  // or else the result leaves as it is
};

// Floats in `samples`, one plane below the other.
struct Planes {
    uint first;
    int width, height;
};

#define ESTIMATE 0u
#define FINISH 1u
#define BRIGHTNESS 2u
#define HALVE 3u
#define TENT 4u
#define PRODUCTS 5u
#define STRETCH 6u
#define PULLS 7u
#define REFINE 8u
#define MEDIAN 9u

struct Launch {
    uint kind;
    Area threads;
    Planes to, from, products, level;
};

struct Colour { float at[3]; };
