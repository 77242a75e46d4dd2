/* Programs make the same few launches again and again. Each thread keeps the encoded records of its
 * latest ones, so that a repeated launch costs a comparison and a copy. They are forgotten with the
 * handles (handle_cache.h). For successful calls of a function that is `repeatable`. */
#ifndef RANKTRACE_CUPTI_LAUNCH_CACHE_H
#define RANKTRACE_CUPTI_LAUNCH_CACHE_H

#include "core/lane.h"
#include "cupti/api_functions.h"

struct known_launch {
    struct launch_key {
        uint64_t function_and_shape[4];
        uint64_t stream, context;
        uint32_t shared, generation;
    } key;
    const struct api_function *function;
    uint8_t size, record[63];
};

/* NULL unless the thread has kept this very launch. */
const struct known_launch *launch_cache_find(const struct api_function *function,
                                             const CUpti_CallbackData *data);

/* `generation` is that of the handles before the record was worked out. */
void launch_cache_keep(const struct api_function *function, const CUpti_CallbackData *data,
                       uint32_t generation, const uint8_t *record, size_t size);

static inline void launch_cache_put(const struct known_launch *launch)
{
    struct lane *lane = &this_lane;
    if (!lane_reserve(lane)) {
        lane_lose(lane, TABLE_cuda_launches);
        return;
    }
    memcpy(lane->cursor, launch->record, sizeof launch->record);
    lane_commit(lane, lane->cursor + launch->size);
}

#endif
