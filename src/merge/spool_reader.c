#include "merge/spool_reader.h"

#include "core/failure.h"
#include "core/files.h"
#include "core/records.h"

#include <sys/stat.h>

static bool plausible(int64_t value)
{
    return value >= 0 && value < INT64_C(1) << 62;
}

static bool clock_is_plausible(const struct spool_header *header)
{
    const struct spool_clock *clock = &header->clock;
    bool sound = clock->phases <= CLOCK_PHASES && plausible(clock->map.time) &&
                 plausible(header->started.unix_ns) && plausible(header->started.counter) &&
                 header->unlinked.wall_error_ns < INT64_C(1) << 50;
    for (size_t i = 0; i < CLOCK_PHASES; i++) {
        const struct clock_point *point = &clock->measurements[i].point;
        sound &= plausible(point->counter) && plausible(point->time) && plausible(point->error);
    }
    return sound;
}

bool spool_read_header(int live_fd, struct spool_header *header)
{
    memset(header, 0, sizeof *header);
    size_t size = file_read_at(live_fd, header, sizeof *header, 0);
    if (memcmp(header->magic, SPOOL_MAGIC, sizeof header->magic) != 0)
        return fail("it is not a spool, or its rank died before it began to record");
    if (header->version > SPOOL_VERSION)
        return fail("it has version %u, and this ranktrace reads up to %d", header->version,
                    SPOOL_VERSION);
    bool sound = size >= offsetof(struct spool_header, backdated) && header->rank >= 0 &&
                 header->rank < header->ranks && header->ranks <= SPOOL_MAX_RANKS &&
                 clock_is_plausible(header);
    for (size_t kind = 0; kind < SPOOL_MAX_KINDS; kind++)
        sound &= header->field_counts[kind] <= RECORD_MAX_FIELDS;
    return sound || fail("its header is damaged");
}

static bool looks_like_block(const struct block_header *block)
{
    return block->magic == SPOOL_BLOCK_MAGIC && block->size <= BLOCK_CAPACITY;
}

/* The header is read first: what it counts had been stored by then, though a thread may be adding
 * more. The journal comes last, so that it defines what the other lanes refer to. */
static void copy_live_blocks(struct spool_reader *spool, int live_fd)
{
    struct stat status;
    if (fstat(live_fd, &status) != 0)
        return;
    for (int64_t lane = (status.st_size - 1) / SPOOL_BLOCK_SIZE - 1; lane >= 0; lane--) {
        uint64_t offset = (uint64_t)(lane + 1) * SPOOL_BLOCK_SIZE;
        struct block_header block;
        if (file_read_at(live_fd, &block, sizeof block, offset) != sizeof block ||
            !looks_like_block(&block) || block.lane != lane)
            continue;
        size_t copy = spool->live_blocks.count;
        if (!ARRAY_RESIZE(&spool->live_blocks, copy + block.size + 1))
            return;
        struct block_place place = {block.lane, true, block.sequence, block.size, copy};
        if (file_read_at(live_fd, spool->live_blocks.at + copy, block.size,
                         offset + sizeof block) == block.size &&
            !ARRAY_PUSH(&spool->blocks, place))
            return;
    }
}

/* A write that failed or was killed leaves a hole, after which the next block has to be sought. */
static void index_log(struct spool_reader *spool)
{
    struct block_header window[128];
    size_t count;
    for (uint64_t offset = 0;
         (count = file_read_at(spool->log_fd, window, sizeof window, offset) / sizeof *window);) {
        size_t i = 0;
        while (i < count && !looks_like_block(&window[i]))
            i++;
        offset += i * sizeof *window;
        if (i == count)
            continue;
        struct block_place place = {window[i].lane, false, window[i].sequence, window[i].size,
                                    offset};
        if (!ARRAY_PUSH(&spool->blocks, place))
            return;
        offset += block_logged_size(&window[i]);
    }
}
static_assert(sizeof(struct block_header) == SPOOL_LOG_ALIGNMENT, "index_log steps by headers");

static int by_lane_and_sequence(const void *left, const void *right)
{
    const struct block_place *a = left;
    const struct block_place *b = right;
    if (a->lane != b->lane)
        return a->lane < b->lane ? -1 : 1;
    if (a->sequence != b->sequence)
        return a->sequence < b->sequence ? -1 : 1;
    return a->live - b->live;
}

bool spool_reader_open(struct spool_reader *spool, int live_fd, int log_fd)
{
    memset(spool, 0, sizeof *spool);
    spool->log_fd = log_fd;
    if (!spool_read_header(live_fd, &spool->header))
        return false;
    copy_live_blocks(spool, live_fd);
    index_log(spool);
    if (spool->blocks.count)
        qsort(spool->blocks.at, spool->blocks.count, sizeof *spool->blocks.at,
              by_lane_and_sequence);
    return !failure();
}

void spool_reader_free(struct spool_reader *spool)
{
    ARRAY_FREE(&spool->live_blocks);
    ARRAY_FREE(&spool->blocks);
}

struct block_stream block_stream_at(const struct spool_reader *spool, size_t first)
{
    struct block_stream stream = {spool, first, first, spool->blocks.at[first].lane,
                                  0,     false, NULL};
    while (stream.end < spool->blocks.count && spool->blocks.at[stream.end].lane == stream.lane)
        stream.end++;
    return stream;
}

static const uint8_t *load(struct block_stream *stream, const struct block_place *place)
{
    if (place->live)
        return stream->spool->live_blocks.at + place->offset;
    if (!stream->buffer && !(stream->buffer = allocate(1, SPOOL_BLOCK_SIZE)))
        return NULL;
    struct block_header *block = stream->buffer;
    size_t size = block_logged_size(&(struct block_header){.size = place->size});
    bool sound = file_read_at(stream->spool->log_fd, block, size, place->offset) == size &&
                 block->size == place->size && block->checksum == block_checksum(block);
    return sound ? (const uint8_t *)(block + 1) : NULL;
}

/* A block can be both logged and live, if the process died in between. The first sound one counts.
 */
bool block_stream_next(struct block_stream *stream, const uint8_t **records, size_t *size)
{
    while (stream->next < stream->end) {
        const struct block_place *place = &stream->spool->blocks.at[stream->next++];
        if (place->sequence < stream->expected)
            continue;
        *records = load(stream, place);
        /* Only a live block can be the last of a lane. */
        if (stream->next == stream->end && !place->live)
            stream->gap = true;
        if (*records) {
            stream->gap |= place->sequence > stream->expected;
            stream->expected = place->sequence + 1;
            *size = place->size;
            return true;
        }
    }
    return false;
}

void block_stream_free(struct block_stream *stream)
{
    free(stream->buffer);
    stream->buffer = NULL;
}
