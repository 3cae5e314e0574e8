// The tensor kernels in this folder are compiled both as CUDA and as Metal, after that language's prelude:
// cuda/tensor.cu or metal/tensor.metal. src/backend/tensor/shaders.rs launches them, and lists each
// kernel's arguments, all of 32 bits, in the order of its struct.
//
// A launch is a line of groups. GROUP is the group's place in it, and MEMBER the thread's place in its group.

enum { GROUP_SIZE = 128, LANES = 32, TEAMS = GROUP_SIZE / LANES };

// A team is a warp or a SIMD-group.
#define TEAM (MEMBER / LANES)
#define LANE (MEMBER % LANES)
#define THREAD (GROUP * GROUP_SIZE + MEMBER)

FUNCTION float clamp_to(float x, float limit) { return fmin(fmax(x, -limit), limit); }

// A group computes FRAGMENT x FRAGMENT values of a product, adding SLICE terms at a time. Rows in shared memory
// are padded to PITCH, against bank conflicts.
enum { FRAGMENT = 64, SLICE = 16, PITCH = FRAGMENT + 4 };
