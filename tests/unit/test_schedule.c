#include "unit.h"

#include "core/chosen_parts.h"
#include "core/schedule.h"

#include <stdio.h>

static struct options options;
static struct schedule schedule;

/* "name=value name=value" */
static bool read_flags(const char *flags)
{
    char copy[256];
    snprintf(copy, sizeof copy, "%s", flags);
    for (const struct option_definition *option = option_definitions; option->name; option++)
        option_parse(option, "", &options);
    for (char *rest = copy, *word; (word = strsep(&rest, " ")) && *word;) {
        size_t length = strcspn(word, "=");
        assert_true(option_parse(option_named(word, length), word + length + 1, &options));
    }
    return schedule_read(&options, &schedule) && chosen_parts_check(&options);
}

TEST(each_iteration_or_second_is_off_warm_or_on)
{
    static const char *const cases[][2] = {
        {"iterations=3-5", "...###.........."},
        {"iterations=4-4", "....#..........."},
        {"iterations=13-", ".............###"},
        {"iterations=3", "###............."},
        {"iterations=3 warmup=2", "ww###..........."},
        {"iterations=4-5 warmup=1 every=5", "...w##..w##..w##"},
        {"iterations=4-5 every=5 repeat=2", "....##...##....."},
        {"iterations=2-3 warmup=1 repeat=3", ".w##.w##.w##...."},
        {"iterations=1 warmup=2 every=3", "ww#ww#ww#ww#ww#w"},
        {"delay=3", "...#############"},
        {"duration=2s", "##.............."},
        {"warmup=2s", "ww##############"},
        {"delay=3s duration=2000ms warmup=1 every=0.1min", "..w##...w##...w#"},
        {"delay=1 duration=2 repeat=2 start=paused", ".##.##.........."}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char found[17] = "";
        assert_true(read_flags(cases[i][0]));
        for (int64_t at = 0; at < 16; at++)
            found[at] = ".w#"[schedule_position(&schedule,
                                                schedule.unit == BY_TIME ? at * 1000000000 : at)];
        assert_string_equal(found, cases[i][1]);
        assert_int_equal(schedule_position(&schedule, -1), SWITCH_OFF);
    }
}

TEST(the_next_edge_is_the_next_change_and_openings_are_counted)
{
    for (int round = 0; round < 500; round++) {
        struct schedule made = {BY_ITERATIONS, .warmup = random_below(3),
                                .length = 1 + random_below(4), .windows = 1 + random_below(4)};
        made.first = made.warmup + random_below(4);
        made.period = made.length + made.warmup + !made.warmup + random_below(3);
        int64_t opened = 0;
        for (int64_t at = 0; at < 60; at++) {
            enum switch_position position = schedule_position(&made, at);
            opened += position == SWITCH_ON && schedule_position(&made, at - 1) != SWITCH_ON;
            assert_int_equal(schedule_opened(&made, at), opened);
            int64_t change = at;
            while (change < 60 && schedule_position(&made, change) == position)
                change++;
            assert_int_equal(schedule_next(&made, at), change < 60 ? change : ENDLESS);
        }
        assert_int_equal(opened, made.windows);
    }
}

TEST(the_largest_values_do_not_overflow)
{
    assert_true(read_flags("delay=1200000h duration=1200000h repeat=999999999999999999"));
    int edges = 0;
    for (int64_t at = 0; at != ENDLESS; edges++)
        at = schedule_next(&schedule, at);
    assert_int_equal(edges, 3);
}

TEST(bad_and_contradictory_options_name_the_cause)
{
    static const char *const cases[][2] = {
        {"iterations=5-3", "a span such as"},
        {"iterations=0", "a count such as"},
        {"iterations=-3", "a span such as"},
        {"iterations=1-2x", "a span such as"},
        {"iterations=9999999999999999999", "a count such as"},
        {"iterations=3 delay=1s", "--delay and --iterations exclude"},
        {"iterations=3 duration=1s", "--duration and --iterations exclude"},
        {"iterations=3 every=10s", "--every: \"10s\" is not a number of iterations"},
        {"iterations=2-3 warmup=3", "--warmup is longer"},
        {"iterations=2- repeat=2", "--repeat needs a window that ends"},
        {"every=5s", "--every needs a window that ends"},
        {"duration=0", "--duration must be more than 0"},
        {"duration=soon", "a time such as"},
        {"duration=2 every=1", "--every is shorter"},
        {"duration=2 repeat=2", "no pause between"},
        {"duration=1ms every=2ms", "every 10ms at most"},
        {"duration=2 every=3 repeat=0", "--repeat must be more than 0"},
        {"duration=2 start=paused", "--start paused contradicts"},
        {"iteration-marker=step", "needs --iterations"},
        {"iterations=3 iteration-marker=step nvtx=off", "--nvtx off hides"},
        {"parts=mpi,gpus", "\"gpus\" is not all|mpi|cuda"},
        {"parts=,", "names no part"},
        {"parts=cpu", "names cpu, which needs --cpu-sampling"},
        {"parts=gpu gpu=off", "names gpu, which needs --gpu on"},
        {"parts=mpi cpu-sampling=on", "leaves out cpu"},
        {"gpu-ranks=0,x", "ranks such as"},
        {"gpu-ranks=3-1", "ranks such as"},
        {"gpu-ranks=0 parts=mpi", "no rank records a GPU"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(read_flags(cases[i][0]));
        assert_failure_names(cases[i][1]);
    }
}

TEST(parts_and_ranks_are_those_named)
{
    assert_true(read_flags(""));
    assert_int_equal(schedule.unit, UNSCHEDULED);
    assert_int_equal(chosen_parts(&options), PART_mpi | PART_cuda | PART_gpu | PART_ranges);
    assert_true(is_gpu_rank(&options, 12345));
    assert_true(read_flags("parts=GPU,pc-sampling pc-sampling=on gpu-ranks=0,8-11"));
    assert_int_equal(chosen_parts(&options), PART_gpu | PART_pc_sampling);
    for (int rank = 0; rank < 14; rank++)
        assert_int_equal(is_gpu_rank(&options, rank), rank == 0 || (rank >= 8 && rank <= 11));
}

RUN(CASE(each_iteration_or_second_is_off_warm_or_on),
    CASE(the_next_edge_is_the_next_change_and_openings_are_counted),
    CASE(the_largest_values_do_not_overflow), CASE(bad_and_contradictory_options_name_the_cause),
    CASE(parts_and_ranks_are_those_named))
