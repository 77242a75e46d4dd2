/* The metrics that a chip has, as CUPTI knows them without a GPU, and the presets. Whatever goes
 * wrong is a failure (core/failure.h). A catalog is for one thread at a time. */
#ifndef RANKTRACE_CUPTI_METRICS_H
#define RANKTRACE_CUPTI_METRICS_H

#include "cupti/profiler_api.h"

struct preset {
    const char *name, *question;
    const char *metrics; /* between commas; those that a chip lacks are left out */
};

/* Ends with a NULL name. */
extern const struct preset metric_presets[];

struct catalog {
    void *host;
    const char *chip;
    enum counter_mode mode;
};

/* The texts are CUPTI's, and may change at the next question. */
struct metric_facts {
    const char *unit, *description;
    enum metric_type type;
};

/* Such as "GH100", or NULL. The driver must have been initialised. */
const char *chip_of_device(uint32_t device);

bool catalog_open(struct catalog *catalog, const char *chip, enum counter_mode mode);
void catalog_close(struct catalog *catalog);

/* The names without suffixes, which last until the next such question. */
size_t catalog_names(const struct catalog *catalog, enum metric_type type, const char ***names);

/* A name with or without a suffix. False, and no failure, if the chip has no such metric. */
bool catalog_describe(const struct catalog *catalog, const char *name, struct metric_facts *facts);

/* What a name without a suffix stands for, such as ".sum". */
const char *metric_default_suffix(enum metric_type type);

/* Sets the failure for a name that is neither a metric nor a preset, with a suggestion. */
void catalog_refuse(const struct catalog *catalog, const char *name);

#endif
