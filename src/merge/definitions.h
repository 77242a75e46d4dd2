/* What one rank's journal defines, in the numbers of the share. An id that the journal lacks stands
 * for nothing: the empty text, no site. One thread. */
#ifndef RANKTRACE_MERGE_DEFINITIONS_H
#define RANKTRACE_MERGE_DEFINITIONS_H

#include "merge/record_reader.h"
#include "merge/share.h"

struct site {
    enum table table;
    int32_t name, success, stack; /* name 0: undefined */
};

struct defined_text {
    size_t offset, size;
    int32_t string, demangled; /* 0 until they are asked for */
};

struct definitions {
    struct share *share;
    struct bytes bytes;
    struct ARRAY_OF(struct defined_text) texts;
    struct ids frames; /* the share's number + 1 */
    struct ARRAY_OF(struct site) sites;
    struct ARRAY_OF(struct device_record) devices;
    struct ARRAY_OF(struct record) others; /* for whoever knows their kind; without tails */
    struct ids notes;                      /* strings */
    struct ARRAY_OF(struct metadata_record) metadata; /* each key once */
    struct process_record process;
    struct cuda_versions_record cuda;
    bool damaged;
};

/* Reads the journal, if the spool has one. */
void definitions_read(struct definitions *definitions, struct share *share,
                      const struct spool_reader *spool);
void definitions_free(struct definitions *definitions);

const void *defined_bytes(const struct definitions *definitions, int64_t text, size_t *size);
int32_t defined_string(struct definitions *definitions, int64_t text);
int32_t defined_function(struct definitions *definitions, int64_t text); /* demangled */

/* The value of a `stack` column for a frame of the journal; -1 for 0. It is renumbered with the
 * rest of the row. Frames that differ here may still become one row of /stacks. */
int32_t defined_stack(const struct definitions *definitions, int64_t id);

/* NULL if it is undefined. */
static inline const struct site *defined_site(const struct definitions *definitions, int64_t id)
{
    return (uint64_t)id < definitions->sites.count && definitions->sites.at[id].name
               ? &definitions->sites.at[id]
               : NULL;
}

#endif
