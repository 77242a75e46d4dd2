#include "merge/spool_reader.h"

#include "core/failure.h"
#include "core/files.h"
#include "merge/progress.h"

#include <sys/stat.h>

enum { MAX_COPY_TRIES = 100 };

static bool looks_like_block(const struct block_header *block)
{
    return block->magic == SPOOL_BLOCK_MAGIC && block->size <= BLOCK_CAPACITY;
}

/* A running thread may empty its block and fill it again while it is read. Of a file that is cut
 * short, the records before the cut are kept. */
static void copy_live_block(struct spool_reader *spool, int live_fd, uint32_t lane)
{
    uint64_t offset = ((uint64_t)lane + 1) * SPOOL_BLOCK_SIZE;
    size_t copy = spool->live_blocks.count;
    for (int tries = 0; tries < MAX_COPY_TRIES; tries++) {
        struct block_header block;
        struct block_header after = {0};
        if (file_read_at(live_fd, &block, sizeof block, offset) != sizeof block ||
            !looks_like_block(&block) || block.lane != lane ||
            !ARRAY_RESIZE(&spool->live_blocks, copy + block.size + BLOCK_OVERRUN))
            return;
        size_t size =
            file_read_at(live_fd, spool->live_blocks.at + copy, block.size, offset + sizeof block);
        file_read_at(live_fd, &after, sizeof after, offset);
        if (after.sequence == block.sequence && after.size >= block.size) {
            (void)ARRAY_PUSH(&spool->blocks,
                             (struct block_place){lane, true, size < block.size, false,
                                                  block.sequence, size, copy});
            return;
        }
    }
}

/* One whose checksum is wrong was being replaced, and so is in the log, or is still live. */
static void copy_parked_block(struct spool_reader *spool, int live_fd, uint32_t lane)
{
    uint64_t offset = ((uint64_t)lane + 1) * SPOOL_BLOCK_SIZE;
    struct block_header headers[2];
    if (file_read_at(live_fd, headers, sizeof headers, offset) != sizeof headers ||
        headers[0].size || !looks_like_block(&headers[1]))
        return;
    size_t size = block_logged_size(&headers[1]);
    size_t copy = spool->live_blocks.count;
    struct block_header *block = allocate(1, size);
    if (block && file_read_at(live_fd, block, size, offset + sizeof *block) == size &&
        block->size == headers[1].size && block->checksum == block_checksum(block) &&
        ARRAY_RESIZE(&spool->live_blocks, copy + block->size + BLOCK_OVERRUN)) {
        memcpy(spool->live_blocks.at + copy, block + 1, block->size);
        (void)ARRAY_PUSH(&spool->blocks, (struct block_place){block->lane, false, false, true,
                                                              block->sequence, block->size, copy});
    }
    free(block);
}

static uint64_t size_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* The header is read first: what it counts had been stored by then, though a thread may be adding
 * more. The journal comes last, so that it defines what the other lanes refer to. Blocks are then
 * sought in the order in which they move on: parked, and logged. */
static void copy_live_blocks(struct spool_reader *spool, int live_fd)
{
    for (int64_t lane = ((int64_t)size_of(live_fd) - 1) / SPOOL_BLOCK_SIZE - 1; lane >= 0; lane--)
        copy_live_block(spool, live_fd, (uint32_t)lane);
    for (int64_t lane = ((int64_t)size_of(live_fd) - 1) / SPOOL_BLOCK_SIZE - 1; lane > 0; lane--)
        copy_parked_block(spool, live_fd, (uint32_t)lane);
}

/* A write that failed or was killed leaves a hole, after which the next block has to be sought. */
static void index_log(struct spool_reader *spool)
{
    struct block_header window[128];
    size_t count;
    for (uint64_t offset = 0, end = size_of(spool->log_fd);
         offset < end &&
         (count = file_read_at(spool->log_fd, window, sizeof window, offset) / sizeof *window);) {
        size_t i = 0;
        while (i < count && !looks_like_block(&window[i]))
            i++;
        offset += i * sizeof *window;
        if (i == count)
            continue;
        struct block_place place = {window[i].lane,     false,          false, false,
                                    window[i].sequence, window[i].size, offset};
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

/* The copies of the live blocks are the moment that a running job is seen at. Whatever it has
 * logged since then is left out: other lanes lack that time, and the journal its definitions. A
 * live block that was empty may have been emptied for the log, and not yet renumbered. */
static void drop_later_blocks(struct spool_reader *spool, uint64_t logged_before)
{
    struct block_place *blocks = spool->blocks.at;
    size_t kept = 0;
    for (size_t first = 0, end; first < spool->blocks.count; first = end) {
        struct block_place live = {0};
        for (end = first; end < spool->blocks.count && blocks[end].lane == blocks[first].lane;
             end++)
            if (blocks[end].live)
                live = blocks[end];
        uint64_t first_later = live.sequence + (live.live && live.size == 0);
        for (size_t i = first; i < end; i++)
            if (blocks[i].live || (!blocks[i].parked && blocks[i].offset < logged_before) ||
                blocks[i].sequence < first_later)
                blocks[kept++] = blocks[i];
    }
    spool->blocks.count = kept;
}

bool spool_reader_open(struct spool_reader *spool, int live_fd, int log_fd)
{
    memset(spool, 0, sizeof *spool);
    spool->log_fd = log_fd;
    if (!spool_read_header(live_fd, &spool->header))
        return false;
    uint64_t logged_before = size_of(log_fd);
    copy_live_blocks(spool, live_fd);
    index_log(spool);
    if (spool->blocks.count)
        qsort(spool->blocks.at, spool->blocks.count, sizeof *spool->blocks.at,
              by_lane_and_sequence);
    drop_later_blocks(spool, logged_before);
    progress_expect((int64_t)spool->blocks.count);
    return !failure();
}

void spool_reader_free(struct spool_reader *spool)
{
    ARRAY_FREE(&spool->live_blocks);
    ARRAY_FREE(&spool->blocks);
}

struct block_stream block_stream_at(const struct spool_reader *spool, size_t first)
{
    struct block_stream stream = {
        .spool = spool, .next = first, .end = first, .lane = spool->blocks.at[first].lane};
    while (stream.end < spool->blocks.count && spool->blocks.at[stream.end].lane == stream.lane)
        stream.end++;
    return stream;
}

static const uint8_t *load(struct block_stream *stream, const struct block_place *place)
{
    if (place->live || place->parked)
        return stream->spool->live_blocks.at + place->offset;
    if (!stream->buffer && !(stream->buffer = allocate(1, SPOOL_BLOCK_SIZE + BLOCK_OVERRUN)))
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
        progress_advance();
        if (place->sequence < stream->expected) {
            stream->has_ended |= place->live && place->sequence + 1 == stream->expected;
            continue;
        }
        *records = load(stream, place);
        stream->has_ended = place->live && !place->cut;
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
