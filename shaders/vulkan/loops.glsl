// Loops over values that live in registers.
//
// A GPU wants them unrolled. Lavapipe's compile time grows with the square of the loads and stores
// in a shader, and would run to hours, so the ROLLED build keeps one copy of each body. Registers
// cannot be indexed, so that body works on element AT(i) = 0 and `turn` rotates the array after it.
#ifdef ROLLED
#define UNROLL [[dont_unroll]]
#define EACH(i, count, turn) UNROLL for (uint i = 0; i < count; i++, turn)
#define AT(i) 0
#else
#define UNROLL [[unroll]]
#define EACH(i, count, turn) UNROLL for (uint i = 0; i < count; i++)
#define AT(i) i
#endif

// A loop with a long body. Unrolled, its reads run ahead of its products, but it is slow to compile. That is
// known to pay only where a team takes two strips.
#define KEPT_LOOP(i, count, body) [[dont_unroll]] for (uint i = 0; i < count; i++) { body; }
#if defined(ROLLED) || defined(PLAIN)
#define LONG_LOOP(i, count, body) KEPT_LOOP(i, count, body)
#else
#define LONG_LOOP(i, count, body) \
    if (STRIPS > 1) { [[unroll]] for (uint i = 0; i < count; i++) { body; } } else { KEPT_LOOP(i, count, body) }
#endif

#define ROTATE(Type, array, count) { \
    Type first = array[0]; \
    [[unroll]] for (uint i = 1; i < count; i++) array[i - 1] = array[i]; \
    array[count - 1] = first; \
}
