#include "cupti/metrics.h"

#include "core/failure.h"
#include "core/text.h"

#include <stdio.h>
#include <string.h>

#define OF_PEAK ".pct_of_peak_sustained_elapsed"

enum { NAME_SIZE = 256 };

const struct preset metric_presets[] = {
    {"bandwidth", "Is the GPU's memory the limit?",
     "dram__bytes_read.sum,dram__bytes_write.sum,dram__bytes_op_read.sum,dram__bytes_op_write.sum,"
     "dram__bytes.sum" OF_PEAK},
    {"occupancy", "Are the multiprocessors busy, and full of warps?",
     "sm__cycles_active.avg" OF_PEAK ",sm__warps_active.avg.pct_of_peak_sustained_active,"
     "sm__inst_executed.avg" OF_PEAK},
    {"tensor", "Are the tensor cores used?", "sm__pipe_tensor_cycles_active.avg" OF_PEAK},
    {"transfers", "How much crosses PCIe and NVLink?",
     "pcie__read_bytes.sum,pcie__write_bytes.sum,nvlrx__bytes.sum,nvltx__bytes.sum"},
    {"cache", "Do the caches help? Per kernel only: it takes two passes.",
     "l1tex__t_sector_hit_rate.pct,lts__t_sector_hit_rate.pct"},
    {0}};

const char *chip_of_device(uint32_t device)
{
    struct DeviceGetChipName asked = {.device = device};
    return PROFILER(ProfilerInitialize) && profiler_DeviceGetChipName(&asked) ? asked.chip : NULL;
}

bool catalog_open(struct catalog *catalog, const char *chip, enum counter_mode mode)
{
    struct ProfilerHostInitialize opened = {.mode = mode, .chip = chip};
    bool known = profiler_ProfilerHostInitialize(&opened);
    *catalog = (struct catalog){known ? opened.host : NULL, chip, mode};
    return known;
}

void catalog_close(struct catalog *catalog)
{
    if (catalog->host)
        PROFILER(ProfilerHostDeinitialize, .host = catalog->host);
    catalog->host = NULL;
}

size_t catalog_names(const struct catalog *catalog, enum metric_type type, const char ***names)
{
    struct ProfilerHostGetBaseMetrics asked = {.host = catalog->host, .type = type};
    bool told = profiler_ProfilerHostGetBaseMetrics(&asked);
    *names = asked.names;
    return told ? asked.count : 0;
}

bool catalog_describe(const struct catalog *catalog, const char *name, struct metric_facts *facts)
{
    struct ProfilerHostGetMetricProperties asked = {.host = catalog->host, .name = name};
    bool had_failed = failure() != NULL;
    bool known = profiler_ProfilerHostGetMetricProperties(&asked);
    if (!had_failed)
        failure_clear();
    *facts = (struct metric_facts){asked.unit ? asked.unit : "",
                                   asked.description ? asked.description : "", asked.type};
    return known;
}

const char *metric_default_suffix(enum metric_type type)
{
    return type == METRIC_COUNTER ? ".sum" : type == METRIC_RATIO ? ".pct" : ".avg" OF_PEAK;
}

struct guess {
    const char *typed;
    size_t length, edits;
    char name[NAME_SIZE];
};

static void consider(struct guess *guess, const char *name)
{
    size_t edits = text_distance(guess->typed, guess->length, name);
    if (edits < guess->edits) {
        guess->edits = edits;
        snprintf(guess->name, sizeof guess->name, "%s", name);
    }
}

static bool counts_per_kernel(const char *chip, const char *name)
{
    struct catalog other;
    struct metric_facts facts;
    bool counts = catalog_open(&other, chip, PER_KERNEL) && catalog_describe(&other, name, &facts);
    catalog_close(&other);
    return counts;
}

void catalog_refuse(const struct catalog *catalog, const char *name)
{
    if (catalog->mode == OVER_TIME && counts_per_kernel(catalog->chip, name)) {
        failure_set("%s cannot sample %s over time; count it with RANKTRACE_KERNEL_COUNTERS",
                    catalog->chip, name);
        return;
    }
    size_t length = strcspn(name, ".");
    struct guess guess = {name, length, length / 3 + 1, ""};
    for (const struct preset *preset = metric_presets; preset->name; preset++)
        consider(&guess, preset->name);
    for (enum metric_type type = 0; type < METRIC_TYPES; type++) {
        const char **names;
        for (size_t i = 0, count = catalog_names(catalog, type, &names); i < count; i++)
            consider(&guess, names[i]);
    }
    if (guess.edits == 0 && name[length])
        failure_set("%s has no metric \"%.200s\"; ranktrace metrics %s lists the suffixes",
                    catalog->chip, name, guess.name);
    else
        failure_set("%s has no metric \"%.200s\"; %s%s", catalog->chip, name,
                    *guess.name ? "the nearest is " : "ranktrace metrics lists them", guess.name);
}
