/* `ranktrace metrics`: the metrics that a GPU can count, and the presets. */
#include "cli/commands.h"
#include "core/message.h"

#include <stdio.h>
#include <stdlib.h>

static void print_usage(void)
{
    puts("usage: ranktrace metrics [--chip NAME] [--over-time] [PATTERN]\n"
         "       ranktrace metrics --presets\n\n"
         "Lists the metrics for --kernel-counters, with their units and meanings. PATTERN is a\n"
         "part of a name or a shell pattern; a whole name lists the suffixes that it can take.\n\n"
         "  --chip NAME   such as GA100 or GH100; needs no GPU. By default this machine's first.\n"
         "  --over-time   list those for --counters instead\n"
         "  --presets     list the presets, which both options take\n\n"
         "example: ranktrace metrics --chip GH100 dram__bytes");
}

#if RANKTRACE_HAVE_CUPTI

#include "core/failure.h"
#include "core/options.h"
#include "cupti/metrics.h"
#include "cupti/vendor.h"

#include <fnmatch.h>
#include <strings.h>

struct request {
    const char *chip, *pattern;
    enum counter_mode mode;
};

static void print_presets(void)
{
    for (const struct preset *preset = metric_presets; preset->name; preset++) {
        printf("%-10s %s\n", preset->name, preset->question);
        for (const char *name = preset->metrics; *name;) {
            size_t length = strcspn(name, ",");
            printf("%13s%.*s\n", "", (int)length, name);
            name += length + (name[length] == ',');
        }
    }
}

static const char *local_chip(bool has_driver)
{
    CUresult (*initialise)(unsigned flags) = has_driver ? driver_function("cuInit") : NULL;
    return initialise && initialise(0) == CUDA_SUCCESS ? chip_of_device(0) : NULL;
}

/* In CUPTI's spelling. */
static const char *choose_chip(const char *typed, bool has_driver)
{
    const char *local = typed ? NULL : local_chip(has_driver);
    struct ProfilerHostGetSupportedChips known = {0};
    if (local || failure() || !profiler_ProfilerHostGetSupportedChips(&known))
        return local;
    char list[FAILURE_SIZE] = "";
    for (size_t i = 0; i < known.count; i++) {
        if (typed && strcasecmp(typed, known.chips[i]) == 0)
            return known.chips[i];
        snprintf(list + strlen(list), sizeof list - strlen(list), " %s", known.chips[i]);
    }
    if (typed)
        failure_set("there is no chip \"%.100s\"; CUPTI knows%s", typed, list);
    else
        failure_set("this machine has no GPU to ask; give --chip one of%s", list);
    return NULL;
}

static void print_metric(const struct catalog *catalog, const char *name, const char *suffix)
{
    char whole[1024];
    struct metric_facts facts;
    snprintf(whole, sizeof whole, "%s%s", name, suffix);
    if (catalog_describe(catalog, whole, &facts))
        printf("%-62s %-12s %s\n", whole, facts.unit, facts.description);
}

static void print_suffixes(const struct catalog *catalog, const char *name, enum metric_type type)
{
    struct ProfilerHostGetSubMetrics asked = {.host = catalog->host, .type = type, .name = name};
    if (profiler_ProfilerHostGetSubMetrics(&asked))
        for (size_t i = 0; i < asked.count; i++)
            print_metric(catalog, name, asked.suffixes[i]);
}

static void print_matches(const struct catalog *catalog, const char *typed)
{
    char pattern[1024];
    snprintf(pattern, sizeof pattern, "*%.1000s*", typed);
    bool found = false;
    for (enum metric_type type = 0; type < METRIC_TYPES; type++) {
        const char **names;
        for (size_t i = 0, count = catalog_names(catalog, type, &names); i < count; i++) {
            if (fnmatch(pattern, names[i], FNM_CASEFOLD) != 0)
                continue;
            found = true;
            if (strcasecmp(typed, names[i]) == 0)
                print_suffixes(catalog, names[i], type);
            else
                print_metric(catalog, names[i], metric_default_suffix(type));
        }
    }
    struct metric_facts facts;
    if (!found && catalog_describe(catalog, typed, &facts))
        print_metric(catalog, typed, "");
    else if (!found)
        catalog_refuse(catalog, typed);
}

static int list(struct request request)
{
    static struct options options;
    options_from_environment(&options, say);
    bool has_driver = !request.chip && vendor_load(options.cupti);
    failure_clear();
    struct catalog catalog;
    if ((has_driver || vendor_load_cupti(options.cupti)) && profiler_api_load()) {
        const char *chip = choose_chip(request.chip, has_driver);
        if (chip && catalog_open(&catalog, chip, request.mode)) {
            print_matches(&catalog, request.pattern ? request.pattern : "");
            catalog_close(&catalog);
        }
    }
    if (failure())
        say("%s.", failure());
    return failure() ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_metrics(int argc, char **argv)
{
    struct request request = {.mode = PER_KERNEL};
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];
        if (asks_for_help(word) || strcmp(word, "--presets") == 0) {
            (asks_for_help(word) ? print_usage : print_presets)();
            return EXIT_SUCCESS;
        }
        if (strcmp(word, "--over-time") == 0) {
            request.mode = OVER_TIME;
        } else if (strcmp(word, "--chip") == 0 && i + 1 < argc) {
            request.chip = argv[++i];
        } else if (strncmp(word, "--chip=", strlen("--chip=")) == 0) {
            request.chip = word + strlen("--chip=");
        } else if (word[0] != '-' && !request.pattern) {
            request.pattern = word;
        } else {
            say("metrics cannot take \"%s\" here; see ranktrace metrics --help.", word);
            return EXIT_WRONG_CALL;
        }
    }
    return list(request);
}

#else

int command_metrics(int argc, char **argv)
{
    if (argc > 1 && asks_for_help(argv[1])) {
        print_usage();
        return EXIT_SUCCESS;
    }
    say("there are no metrics: this ranktrace was built without a CUDA toolkit.");
    return EXIT_FAILURE;
}

#endif
