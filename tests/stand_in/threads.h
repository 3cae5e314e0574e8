// Runs a GPU kernel on the CPU, one group at a time. Each thread of the group is a fibre that runs until it
// has to wait for others, so a missing barrier gives a wrong result, and a barrier that some miss an abort.

#include <setjmp.h>
#include <sys/types.h>
#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <type_traits>

namespace stand_in {

constexpr unsigned MEMBERS = 128, LANES = 32, STACK_BYTES = 1 << 16;

struct Place { unsigned x, y; };

static unsigned group, member, groups_across;
static std::function<void()> body;
static jmp_buf host, fibres[MEMBERS];
static unsigned groups_started, finished, idle_turns;

// Switches with longjmp, since swapcontext makes a system call each time.
[[gnu::noinline]] static void resume(jmp_buf from, jmp_buf to) {
    if (!_setjmp(from)) _longjmp(to, 1);
}

static void yield() {
    if (++idle_turns > 2 * MEMBERS) {
        fprintf(stderr, "group %u: some threads wait at a barrier that others never reach\n", group);
        abort();
    }
    unsigned from = member;
    member = (member + 1) % MEMBERS;
    resume(fibres[from], fibres[member]);
}

struct Barrier {
    unsigned arrived = 0, round = 0;

    void wait(unsigned expected) {
        unsigned mine = round;
        idle_turns = 0;
        if (++arrived == expected) arrived = 0, round++;
        while (round == mine) yield();
    }
};

static Barrier group_barrier, team_barriers[MEMBERS / LANES];

static void wait_for_group() { group_barrier.wait(MEMBERS); }

// Gives every lane of a team the values of all. Two sets take turns, as a lane can be one exchange ahead.
template <typename T>
static const T* exchange(T value) {
    static T values[2][MEMBERS];
    Barrier& barrier = team_barriers[member / LANES];
    T* set = values[barrier.round % 2];
    set[member] = value;
    barrier.wait(LANES);
    return set + member / LANES * LANES;
}

// The last lane of a team to arrive does `work` for all, on each lane's own `share`.
template <typename T, typename Work>
static void together(T& share, Work work) {
    static T* shares[MEMBERS];
    Barrier& barrier = team_barriers[member / LANES];
    shares[member] = &share;
    if (barrier.arrived == LANES - 1) work(shares + member / LANES * LANES);
    barrier.wait(LANES);
}

static void fibre() {
    resume(fibres[member], host);
    for (;;) {
        unsigned mine = groups_started;
        body();
        idle_turns = 0;
        if (++finished == MEMBERS) resume(fibres[member], host);
        while (groups_started == mine) yield();
    }
}

static bool start_fibres() {
    alignas(16) static char stacks[MEMBERS][STACK_BYTES];
    for (member = 0; member < MEMBERS; member++) {
        ucontext_t context;
        getcontext(&context);
        context.uc_stack.ss_sp = stacks[member];
        context.uc_stack.ss_size = STACK_BYTES;
        makecontext(&context, fibre, 0);
        if (!_setjmp(host)) setcontext(&context);
    }
    return true;
}

// Not reentrant. The last group runs first, since no kernel may rely on their order.
static void launch(unsigned groups, std::function<void()> kernel) {
    [[maybe_unused]] static bool started = start_fibres();
    body = kernel;
    for (group = groups; group-- > 0;) {
        groups_started++;
        finished = member = 0;
        resume(host, fibres[0]);
    }
}

// A kernel's parameters are its arguments, its buffers, and in Metal the group's and the thread's index.
template <typename Args, typename... Rest, size_t... At>
static void call(void (*kernel)(Args, Rest...), const void* args, void** buffers, std::index_sequence<At...>) {
    auto parameter = [&](auto kind, size_t at) {
        if constexpr (std::is_pointer_v<decltype(kind)>) return static_cast<decltype(kind)>(buffers[at]);
        else if constexpr (std::is_class_v<decltype(kind)>) return Place{group % groups_across, group / groups_across};
        else return at + 1 == sizeof...(Rest) ? member : group;
    };
    kernel(*static_cast<const std::remove_reference_t<Args>*>(args), parameter(Rest{}, At)...);
}

template <typename Args, typename... Rest>
static void launch(void (*kernel)(Args, Rest...), const void* args, void** buffers, Place groups) {
    groups_across = groups.x;
    launch(groups.x * groups.y, [=] { call(kernel, args, buffers, std::index_sequence_for<Rest...>{}); });
}

template <typename To, typename From>
static To same_bits(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

}  // namespace stand_in

#define EXPORT(name)                                                                                  \
    extern "C" [[gnu::visibility("default")]]                                                         \
    void launch_##name(const void* args, void** buffers, unsigned across, unsigned down) {            \
        stand_in::launch(name, args, buffers, {across, down});                                        \
    }

using std::abs, std::exp, std::fabs, std::isfinite, std::max, std::fmax, std::fmin, std::min, std::sqrt;
static float rsqrt(float x) { return 1.0f / sqrt(x); }
