#include "cupti/metric_set.h"

#include "core/failure.h"
#include "core/journal.h"

#include <stdio.h>
#include <strings.h>

#define DURATION "gpu__time_duration.sum"

/* Gives its position. */
static size_t add(struct metric_set *set, const char *name, const char *suffix)
{
    char *whole;
    if (asprintf(&whole, "%s%s", name, suffix) < 0) {
        failure_set("out of memory");
        return 0;
    }
    size_t position = 0;
    while (position < set->scheduled && strcmp(set->names[position], whole) != 0)
        position++;
    if (position == set->scheduled)
        set->names[set->scheduled++] = whole;
    else
        free(whole);
    return position;
}

/* CUPTI describes a counter by its bare name, but schedules it only with a suffix. A name may have
 * dots of its own, before the two underscores. */
static bool add_metric(struct metric_set *set, const char *name)
{
    struct metric_facts facts;
    if (!catalog_describe(&set->catalog, name, &facts))
        return false;
    const char *quantity = strstr(name, "__");
    bool bare = !strchr(quantity ? quantity : name, '.');
    if (set->scheduled < MAX_METRICS)
        add(set, name, bare ? metric_default_suffix(facts.type) : "");
    else
        failure_set("at most %d metrics can be collected at once", MAX_METRICS);
    return true;
}

/* Gives how many words `take` took. */
static size_t add_words(struct metric_set *set, const char *list,
                        bool (*take)(struct metric_set *set, const char *word))
{
    size_t taken = 0;
    char *words = strdup(list);
    for (char *rest = words, *word; !failure() && (word = strsep(&rest, ", \t"));)
        taken += *word && take(set, word);
    free(words);
    return taken;
}

static bool add_preset_or_metric(struct metric_set *set, const char *word)
{
    for (const struct preset *preset = metric_presets; preset->name; preset++)
        if (strcasecmp(word, preset->name) == 0)
            return add_words(set, preset->metrics, add_metric) ||
                   fail("%s has none of the metrics of %s", set->catalog.chip, preset->name);
    if (!add_metric(set, word))
        catalog_refuse(&set->catalog, word);
    return !failure();
}

/* Metrics that are added in separate calls get separate passes. */
static bool schedule(struct metric_set *set)
{
    void *host = set->catalog.host;
    struct ProfilerHostGetConfigImageSize size = {.host = host};
    if (!PROFILER(ProfilerHostConfigAddMetrics, host, set->names, set->scheduled) ||
        !profiler_ProfilerHostGetConfigImageSize(&size) ||
        !ARRAY_RESIZE(&set->config, size.config_size) ||
        !PROFILER(ProfilerHostGetConfigImage, host, set->config.count, set->config.at))
        return false;
    struct ProfilerHostGetNumOfPasses asked = {.config_size = set->config.count,
                                               .config = set->config.at};
    if (!profiler_ProfilerHostGetNumOfPasses(&asked))
        return false;
    set->passes = asked.passes;
    return set->catalog.mode == PER_KERNEL || set->passes <= 1 ||
           fail("these metrics need %zu passes on %s, and sampling over time has one; ask for "
                "fewer, or count them with RANKTRACE_KERNEL_COUNTERS",
                set->passes, set->catalog.chip);
}

static bool fill(struct metric_set *set, const char *list)
{
    if (!add_words(set, list, add_preset_or_metric))
        return fail("no metric is named; ranktrace metrics lists them");
    set->count = set->scheduled;
    if (set->catalog.mode == PER_KERNEL)
        set->duration = add(set, DURATION, "");
    return !failure() && schedule(set);
}

struct metric_set *metric_set_new(uint32_t device, enum counter_mode mode, const char *list)
{
    const char *chip = chip_of_device(device);
    struct metric_set *set = chip ? allocate(1, sizeof *set) : NULL;
    if (!set)
        return NULL;
    set->device = device;
    if (catalog_open(&set->catalog, chip, mode) && fill(set, list))
        return set;
    metric_set_free(set);
    return NULL;
}

void metric_set_free(struct metric_set *set)
{
    if (!set)
        return;
    for (size_t i = 0; i < set->scheduled; i++)
        free((void *)set->names[i]);
    catalog_close(&set->catalog);
    ARRAY_FREE(&set->config);
    free(set);
}

void metric_set_record(struct metric_set *set, int64_t interval_ns)
{
    for (size_t i = 0; i < set->count; i++) {
        struct metric_facts facts;
        catalog_describe(&set->catalog, set->names[i], &facts);
        set->texts[i] = journal_text(set->names[i]);
        struct metric_record record = {set->device,
                                       set->texts[i],
                                       journal_text(facts.unit),
                                       journal_text(facts.description),
                                       interval_ns,
                                       (int64_t)set->passes};
        if (!put_metric(&this_lane, record))
            lane_lose(&this_lane, TABLE_gpu_metrics);
    }
}

bool metric_set_evaluate(struct metric_set *set, const struct bytes *image, size_t index)
{
    return PROFILER(ProfilerHostEvaluateToGpuValues, set->catalog.host, image->at, image->count,
                    index, set->names, set->scheduled, set->values);
}
