/* Finds where in the source the sampled instructions of one rank are. */
#ifndef RANKTRACE_MERGE_SAMPLE_PLACES_H
#define RANKTRACE_MERGE_SAMPLE_PLACES_H

#include "merge/conversion.h"
#include "merge/cubin_rows.h"

struct instruction {
    int64_t crc, function, symbol, offset; /* as in the record */
};

/* In the share's numbers. */
struct sample_place {
    int32_t cubin;
    struct placed_line {
        int32_t file, line, source;
    } own, outer;
};

/* `instructions` has keys of struct instruction. Gives a place for each, to be freed, and notes why
 * some have no line or text. NULL with a failure. */
struct sample_place *sample_places_find(struct conversion *conversion,
                                        const struct cubin_rows *cubins,
                                        const struct dictionary *instructions);

#endif
