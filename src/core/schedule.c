#include "core/schedule.h"

#include "core/failure.h"
#include "core/text.h"

#include <string.h>
#include <strings.h>

/* Each edge costs a record that the spool's limit does not apply to. */
enum { SHORTEST_PERIOD_NS = 10000000 };

static int64_t sum(int64_t a, int64_t b)
{
    return a > ENDLESS - b ? ENDLESS : a + b;
}

/* An empty text changes nothing. */
static bool read_amount(const char *flag, const char *text, enum schedule_unit unit, int64_t least,
                        int64_t *amount)
{
    if (!*text)
        return true;
    const char *rest = text;
    *amount = unit == BY_TIME ? duration_parse(text) : text_take_number(&rest);
    if (*amount < 0 || (unit != BY_TIME && *rest))
        return fail("%s: \"%.100s\" is not %s", flag, text,
                    unit == BY_TIME       ? "a time such as 500ms, 10s or 2min"
                    : unit == UNSCHEDULED ? "a number"
                                          : "a number of iterations, which --iterations calls for");
    return *amount >= least || fail("%s must be more than 0", flag);
}

static bool read_iterations(const char *text, struct schedule *schedule)
{
    const char *rest = text;
    int64_t number = text_take_number(&rest);
    if (number > 0 && !*rest) {
        schedule->first = schedule->warmup;
        schedule->length = number;
        return true;
    }
    if (number >= 0 && *rest == '-') {
        int64_t last = *++rest ? text_take_number(&rest) : ENDLESS;
        schedule->first = number;
        schedule->length = last == ENDLESS ? ENDLESS : last - number + 1;
        if (last >= number && !*rest)
            return true;
    }
    return fail("--iterations: \"%.100s\" is neither a count such as 10 nor a span such as 100-109",
                text);
}

static bool read_first_window(const struct options *options, struct schedule *schedule)
{
    if (!read_amount("--warmup", options->warmup, schedule->unit, 0, &schedule->warmup))
        return false;
    if (schedule->unit == BY_ITERATIONS)
        return read_iterations(options->iterations, schedule);
    schedule->first = options->delay ? options->delay : schedule->warmup;
    return read_amount("--duration", options->duration, BY_TIME, 1, &schedule->length);
}

static bool read_repeats(const struct options *options, struct schedule *schedule)
{
    schedule->period = sum(schedule->first, schedule->length);
    schedule->windows = options->every[0] ? ENDLESS : 1;
    if (!read_amount("--every", options->every, schedule->unit, 1, &schedule->period) ||
        !read_amount("--repeat", options->repeat, UNSCHEDULED, 1, &schedule->windows))
        return false;
    if (schedule->windows == 1)
        return true;
    const char *flag = options->every[0] ? "--every" : "--repeat";
    if (schedule->length == ENDLESS)
        return fail("%s needs a window that ends: give --duration, or --iterations with a last one",
                    flag);
    if (schedule->period < sum(schedule->length, schedule->warmup))
        return fail("--every is shorter than a window and its warm-up");
    if (schedule->period == schedule->length)
        return fail("%s leaves no pause between the windows: give %s --every", flag,
                    options->every[0] ? "a longer" : "their distance with");
    if (schedule->unit == BY_TIME && schedule->period < SHORTEST_PERIOD_NS)
        return fail("windows can be repeated every 10ms at most");
    return true;
}

bool marker_may_be_mpi(const struct options *options)
{
    return strncasecmp(options->iteration_marker, "MPI_", 4) == 0;
}

static bool agrees_with_the_rest(const struct options *options, const struct schedule *schedule)
{
    if (schedule->unit == BY_ITERATIONS && (options->delay || options->duration[0]))
        return fail("%s and --iterations exclude each other: a window is either timed or counted",
                    options->delay ? "--delay" : "--duration");
    if (schedule->warmup > schedule->first)
        return fail("--warmup is longer than what comes before the first window");
    if (options->start == START_PAUSED && schedule->unit == BY_TIME && schedule->first == 0)
        return fail("--start paused contradicts a window that opens at once: give --delay, or "
                    "leave the time to `ranktrace start --for`");
    if (options->iteration_marker[0] && !options->nvtx && !marker_may_be_mpi(options))
        return fail("--iteration-marker names an NVTX range, which --nvtx off hides");
    return true;
}

bool schedule_read(const struct options *options, struct schedule *schedule)
{
    *schedule = (struct schedule){UNSCHEDULED, 0, 0, ENDLESS, ENDLESS, 1};
    struct schedule read = *schedule;
    if (options->iterations[0])
        read.unit = BY_ITERATIONS;
    else if (options->iteration_marker[0])
        return fail("--iteration-marker needs --iterations, which says which ones to record");
    else if (options->delay || options->duration[0] || options->warmup[0] || options->every[0] ||
             options->repeat[0])
        read.unit = BY_TIME;
    else
        return true;
    if (!read_first_window(options, &read) || !agrees_with_the_rest(options, &read) ||
        !read_repeats(options, &read))
        return false;
    *schedule = read;
    return true;
}

/* When the last window opens whose warm-up has begun; the first, if none has. */
static int64_t opening(const struct schedule *schedule, int64_t at, int64_t *number)
{
    int64_t since = at - (schedule->first - schedule->warmup);
    *number = since > 0 ? since / schedule->period : 0;
    if (*number >= schedule->windows)
        *number = schedule->windows - 1;
    return sum(schedule->first, *number * schedule->period);
}

enum switch_position schedule_position(const struct schedule *schedule, int64_t at)
{
    int64_t number;
    int64_t opens = opening(schedule, at, &number);
    if (at < opens - schedule->warmup || at >= sum(opens, schedule->length))
        return SWITCH_OFF;
    return at < opens ? SWITCH_WARM : SWITCH_ON;
}

int64_t schedule_next(const struct schedule *schedule, int64_t at)
{
    int64_t number;
    int64_t opens = opening(schedule, at, &number);
    int64_t edges[] = {opens - schedule->warmup, opens, sum(opens, schedule->length)};
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        if (at < edges[i])
            return edges[i];
    return number + 1 < schedule->windows ? sum(edges[0], schedule->period) : ENDLESS;
}

int64_t schedule_opened(const struct schedule *schedule, int64_t at)
{
    int64_t number;
    bool has_opened = at >= opening(schedule, at, &number);
    return number + has_opened;
}
