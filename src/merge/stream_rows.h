/* Makes the rows of devices, contexts and streams, as other rows come to refer to them. */
#ifndef RANKTRACE_MERGE_STREAM_ROWS_H
#define RANKTRACE_MERGE_STREAM_ROWS_H

#include "merge/conversion.h"

/* All zeros to begin with. */
struct stream_rows {
    struct dictionary contexts, streams; /* numbered as this rank's rows of their tables */
    int64_t epoch;                       /* of CUPTI's ids */
    struct {
        int64_t key[3];
        int32_t row, device; /* the row + 1 */
    } recent[16];
};

/* Each gives a row, or -1 if the target lacks it. */
int32_t device_row(struct conversion *conversion, int64_t ordinal);
int32_t context_row(struct conversion *conversion, struct stream_rows *streams,
                    const struct target_record *at);
int32_t stream_row(struct conversion *conversion, struct stream_rows *streams,
                   const struct target_record *at, int32_t *device);

/* False if the record is of another kind. */
bool stream_rows_take(struct conversion *conversion, struct stream_rows *streams,
                      const struct lane_position *position, const struct record *record);

void stream_rows_end(struct conversion *conversion, struct stream_rows *streams);

#endif
