#include "core/chosen_parts.h"

#include "core/failure.h"
#include "core/text.h"

#include <string.h>
#include <strings.h>

enum { SAMPLERS = PART_cpu | PART_pc_sampling | PART_counters };

static const char *const needs[PART_COUNT] = {[PART_NUMBER_cuda] = "--gpu on",
                                              [PART_NUMBER_gpu] = "--gpu on",
                                              [PART_NUMBER_ranges] = "--nvtx on",
                                              [PART_NUMBER_cpu] = "--cpu-sampling",
                                              [PART_NUMBER_pc_sampling] = "--pc-sampling",
                                              [PART_NUMBER_counters] =
                                                  "--counters or --kernel-counters"};

/* By the parts' own options. */
static unsigned enabled_parts(const struct options *options)
{
    unsigned parts = PART_mpi | PART_cuda | PART_gpu | (options->nvtx ? PART_ranges : 0) |
                     (options->cpu_sampling ? PART_cpu : 0) |
                     (options->pc_sampling ? PART_pc_sampling : 0) |
                     (options->counters[0] || options->kernel_counters[0] ? PART_counters : 0);
    return options->gpu ? parts : parts & ~CUPTI_PARTS;
}

static unsigned named_parts(const struct options *options)
{
    int named = parts_parse(options->parts);
    failure_clear();
    return named > 0 ? (unsigned)named : ALL_PARTS;
}

/* 1 or 0; -1 if it is no list of ranks. */
static int lists_rank(const char *list, int rank)
{
    if (strcasecmp(list, "all") == 0)
        return 1;
    int listed = -1;
    while (*(list += strspn(list, ", "))) {
        int64_t first = text_take_number(&list);
        int64_t last = first;
        if (*list == '-') {
            list++;
            last = text_take_number(&list);
        }
        if (first < 0 || last < first)
            return -1;
        listed = listed > 0 || (first <= rank && rank <= last);
    }
    return listed;
}

bool chosen_parts_check(const struct options *options)
{
    if (lists_rank(options->gpu_ranks, 0) < 0)
        return fail("--gpu-ranks: \"%.100s\" is not all, or ranks such as 0,8-11",
                    options->gpu_ranks);
    if (parts_parse(options->parts) <= 0) {
        char cause[FAILURE_SIZE] = "it names no part";
        if (failure())
            memcpy(cause, failure(), strlen(failure()) + 1);
        failure_clear();
        return fail("--parts: %s", cause);
    }
    unsigned named = named_parts(options);
    unsigned enabled = enabled_parts(options);
    for (int part = 0; named != ALL_PARTS && part < PART_COUNT; part++) {
        const char *option = !options->gpu && CUPTI_PARTS >> part & 1 ? "--gpu on" : needs[part];
        if ((named & ~enabled) >> part & 1)
            return fail("--parts names %s, which needs %s", part_name(part), option);
        if ((enabled & SAMPLERS & ~named) >> part & 1)
            return fail("--parts leaves out %s, which %s asks for", part_name(part), option);
    }
    if (strcasecmp(options->gpu_ranks, "all") != 0 && !(named & enabled & CUPTI_PARTS))
        return fail("--gpu-ranks contradicts %s, by which no rank records a GPU",
                    options->gpu ? "--parts" : "--gpu off");
    return true;
}

unsigned chosen_parts(const struct options *options)
{
    return named_parts(options) & enabled_parts(options);
}

bool is_gpu_rank(const struct options *options, int rank)
{
    return lists_rank(options->gpu_ranks, rank) != 0;
}
