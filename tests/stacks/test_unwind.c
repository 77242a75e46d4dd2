/* Both ways to unwind are held against glibc's backtrace, which is GCC's unwinder. HIDDEN names a
 * symbol that dlsym does not find, as on a machine without libunwind or with an older glibc. */
#include "stack/unwind.h"
#include "unit.h"

#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#define APART __attribute__((noinline))

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__real_dlsym(void *library, const char *name);

void *__wrap_dlsym(void *library, const char *name)
{
    const char *hidden = getenv("HIDDEN");
    return hidden && strcmp(name, hidden) == 0 ? NULL : __real_dlsym(library, name);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static struct {
    code_address ours[UNWIND_MAX_DEPTH];
    void *theirs[UNWIND_MAX_DEPTH];
    size_t our_count, their_count;
} taken;

static APART void take(void)
{
    unwind_start();
    unwind_load_library();
    taken.our_count = unwind_here(taken.ours, UNWIND_MAX_DEPTH);
    taken.their_count = (size_t)backtrace(taken.theirs, UNWIND_MAX_DEPTH);
}

/* From the outermost frame to the caller of `take`. glibc gives the address after a call. */
static void assert_same_callers(void)
{
    assert_in_range(taken.their_count, 4, taken.our_count);
    for (size_t i = 1; i < taken.their_count; i++) {
        uintptr_t theirs = (uintptr_t)taken.theirs[taken.their_count - i];
        assert_in_range(code_place(taken.ours[taken.our_count - i]), theirs - 1, theirs);
    }
}

static APART void in_odd_frames(int levels);

static APART void with_alloca(int levels)
{
    volatile char *room = alloca((size_t)random_below(9000) + 1);
    room[0] = 0;
    in_odd_frames(levels);
}

static APART void realigned(int levels)
{
    _Alignas(128) volatile char aligned[128];
    volatile char *room = alloca((size_t)levels + 1);
    room[0] = aligned[0] = 0;
    in_odd_frames(levels + aligned[0]);
}

static int compare(const void *left, const void *right)
{
    (void)right;
    in_odd_frames(*(const int *)left);
    return 0;
}

static APART void through_libc(int levels)
{
    qsort((int[]){levels, levels}, 2, sizeof(int), compare);
}

static APART void in_odd_frames(int levels)
{
    void (*const ways[])(int) = {with_alloca, realigned, through_libc};
    if (levels)
        ways[random_below(COUNT_OF(ways))](levels - 1);
    else
        take();
}

TEST(frames_of_any_shape_are_followed)
{
    for (int i = 0; i < 200; i++) {
        in_odd_frames((int)random_below(30));
        assert_same_callers();
    }
}

static void take_in_handler(int number)
{
    (void)number;
    take();
}

TEST(the_programs_own_signal_handler_is_no_end)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = take_in_handler}, NULL);
    raise(SIGUSR1);
    assert_same_callers();
}

TEST(a_stack_without_room_says_that_it_is_cut)
{
    take();
    code_address frames[4] = {1, 1, 1, 1};
    assert_int_equal(unwind_here(frames, 3), 3);
    assert_true(frames[1] != UNWIND_CUT && frames[2] == UNWIND_CUT && frames[3] == 1);
}

static volatile sig_atomic_t samples, wrong;

static void sample(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    static code_address frames[UNWIND_MAX_DEPTH];
    size_t count = unwind_signal(context, frames, UNWIND_MAX_DEPTH);
    wrong += frames[count - 1] != taken.ours[taken.our_count - 1];
    samples++;
}

TEST(a_signal_finds_the_outermost_frame_from_any_instruction)
{
    take();
    struct sigaction action = {.sa_sigaction = sample, .sa_flags = SA_SIGINFO};
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    while (samples < 2000) {
        char *volatile text = malloc((size_t)random_below(5000) + 32);
        snprintf(text, 32, "%g", (double)random_word());
        free(text);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    assert_int_equal(wrong, 0);
}

TEST(a_library_is_told_from_the_one_that_had_its_address)
{
    code_address relays[4];
    for (size_t i = 0; i < COUNT_OF(relays); i++) {
        void *library = dlopen(i % 2 ? LARGE_RELAY : SMALL_RELAY, RTLD_LAZY);
        assert_non_null(library);
        ((int (*)(void (*)(void)))dlsym(library, "call_back"))(take);
        dlclose(library);
        assert_same_callers();
        relays[i] = taken.ours[taken.our_count - taken.their_count + 1];
    }
    for (size_t i = 0; i < COUNT_OF(relays); i++)
        assert_string_equal(image_of(relays[i])->name, i % 2 ? LARGE_RELAY : SMALL_RELAY);
    if (code_place(relays[2]) != code_place(relays[3]))
        skip();
}

RUN(CASE(frames_of_any_shape_are_followed), CASE(the_programs_own_signal_handler_is_no_end),
    CASE(a_stack_without_room_says_that_it_is_cut),
    CASE(a_signal_finds_the_outermost_frame_from_any_instruction),
    CASE(a_library_is_told_from_the_one_that_had_its_address))
