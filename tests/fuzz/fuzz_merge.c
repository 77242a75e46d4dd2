/* libFuzzer's target: makes the spools of a small job, and merges them as `ranktrace recover` does.
 * The merge must succeed whatever they hold. The helper programs are left out.
 *
 * An input is pieces between marks, so that an insertion shifts nothing but its own piece. A piece
 * is an action, a lane and data. Checksums are made right, so that damage reaches the decoder;
 * the last four actions damage the files themselves. seeds.py writes real spools in this form. */
#include "core/failure.h"
#include "core/files.h"
#include "core/helper.h"
#include "core/own_thread.h"
#include "merge/merge.h"
#include "merge/spool_reader.h"
#include "merge/writer_protocol.h"

#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>
#include <unistd.h>

#define MARK "\xfeRT\xfd"

enum { MAX_RANKS = 3, MAX_LANES = 8, WRITER = 1000, SYMBOLIZER };

/* The data of those that name a place begins with three bytes of offset. */
enum action { NEXT_RANK, HEADER_AT, LOGGED, LIVE, SKIP_BLOCK, RAW_LOG, LIVE_AT, CUT_LIVE, ACTIONS };

static struct spool {
    int live_fd, log_fd;
    struct spool_header header;
    uint64_t log_size, sequences[MAX_LANES];
} spools[MAX_RANKS];

int helper_start(const char *name, const char *argument)
{
    (void)argument;
    return strcmp(name, "writer") == 0 ? WRITER : SYMBOLIZER;
}

bool helper_send(int socket, const void *data, size_t size)
{
    (void)socket, (void)data, (void)size;
    return true;
}

void helper_finish(int socket, int patience_ms, struct bytes *reply)
{
    (void)patience_ms;
    const char *text = socket == WRITER ? WRITER_SUCCESS "0" : "";
    if (bytes_append(reply, text, strlen(text) + 1))
        reply->count--;
}

bool own_thread_start(pthread_t *thread, void (*run)(void))
{
    (void)run;
    *thread = pthread_self();
    return false;
}

static void require(bool holds)
{
    if (holds)
        return;
    __sanitizer_report_error_summary(failure() ? failure() : "the harness failed");
    abort();
}

static void add_block(struct spool *spool, bool live, uint32_t lane, struct bytes records)
{
    static uint64_t room[SPOOL_BLOCK_SIZE / sizeof(uint64_t)];
    struct block_header *block = (struct block_header *)room;
    *block =
        (struct block_header){SPOOL_BLOCK_MAGIC, lane, spool->sequences[lane],
                              records.count < BLOCK_CAPACITY ? records.count : BLOCK_CAPACITY, 0};
    uint64_t size = block_logged_size(block);
    memset(block + 1, 0, size - sizeof *block);
    memcpy(block + 1, records.at, block->size);
    block->checksum = block_checksum(block);
    require(file_write_at(live ? spool->live_fd : spool->log_fd, block, size,
                          live ? (lane + 1UL) * SPOOL_BLOCK_SIZE : spool->log_size));
    spool->log_size += live ? 0 : size;
    spool->sequences[lane] += !live;
}

static void act_at_place(struct spool *spool, enum action action, struct bytes data)
{
    if (data.count < 3)
        return;
    size_t at = data.at[0] | data.at[1] << 8 | (size_t)(data.at[2] % MAX_LANES) << 16;
    size_t size = data.count - 3;
    if (action == CUT_LIVE)
        require(ftruncate(spool->live_fd, (off_t)at) == 0);
    else if (action == LIVE_AT)
        require(file_write_at(spool->live_fd, data.at + 3, size, at));
    else if (at + size <= sizeof spool->header)
        memcpy((uint8_t *)&spool->header + at, data.at + 3, size);
}

static void act(struct spool *spool, enum action action, uint32_t lane, struct bytes data)
{
    if (action == LOGGED || action == LIVE) {
        add_block(spool, action == LIVE, lane, data);
    } else if (action == SKIP_BLOCK) {
        spool->sequences[lane]++;
    } else if (action == RAW_LOG) {
        require(file_write_at(spool->log_fd, data.at, data.count, spool->log_size));
        spool->log_size += data.count;
    } else {
        act_at_place(spool, action, data);
    }
}

static void begin_spool(struct spool *spool)
{
    memset(spool, 0, sizeof *spool);
    spool->live_fd = memfd_create("live", 0);
    spool->log_fd = memfd_create("log", 0);
}

/* Gives the number of ranks. */
static int make_spools(const uint8_t *at, const uint8_t *end)
{
    int ranks = 1;
    begin_spool(&spools[0]);
    while (end - at >= 2) {
        const uint8_t *mark = memmem(at + 2, (size_t)(end - at - 2), MARK, strlen(MARK));
        struct bytes data = {(uint8_t *)at + 2, (size_t)((mark ? mark : end) - at - 2), 0};
        if (at[0] % ACTIONS != NEXT_RANK)
            act(&spools[ranks - 1], at[0] % ACTIONS, at[1] % MAX_LANES, data);
        else if (ranks < MAX_RANKS)
            begin_spool(&spools[ranks++]);
        at = mark ? mark + strlen(MARK) : end;
    }
    for (int rank = 0; rank < ranks; rank++) {
        struct spool_header *header = &spools[rank].header;
        header->rank = rank;
        header->ranks = ranks;
        header->identity = spool_identity(header);
        require(file_write_at(spools[rank].live_fd, header, sizeof *header, 0));
    }
    return ranks;
}

/* As in `ranktrace recover`, a spool whose header is refused is a missing rank. */
static void open_spool(void *context, int rank, int *live_fd, int *log_fd)
{
    (void)context;
    bool sound = spool_read_header(spools[rank].live_fd, &spools[rank].header);
    failure_clear();
    *live_fd = sound ? dup(spools[rank].live_fd) : -1;
    *log_fd = sound ? dup(spools[rank].log_fd) : -1;
}

static const struct spool_header *clock_reference(void)
{
    static struct spool_header header;
    bool sound = spool_read_header(spools[0].live_fd, &header);
    failure_clear();
    return sound ? &header : NULL;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* Replaces the variable-length integer at a random place by a small one, or one near a power of 2.
 */
static size_t replace_number(uint8_t *data, size_t size, size_t room, uint64_t chance)
{
    static const uint8_t powers[] = {0, 1, 2, 3, 4, 16, 31, 32, 33, 62, 63, 64};
    unsigned power = powers[(chance >> 8 & 0xff) % sizeof powers];
    uint64_t value = (power < 64 ? UINT64_C(1) << power : 0) + (chance & 3) - 2;
    uint8_t number[10];
    size_t length = 0;
    for (; value >= 0x80; value >>= 7)
        number[length++] = (uint8_t)(value | 0x80);
    number[length++] = (uint8_t)value;

    size_t first = (chance >> 16) % size;
    size_t end = first;
    while (first > 0 && data[first - 1] >= 0x80)
        first--;
    while (end < size && data[end++] >= 0x80)
        ;
    if (size - (end - first) + length > room)
        return size;
    memmove(data + first + length, data + end, size - end);
    memcpy(data + first, number, length);
    return size - (end - first) + length;
}

/* Most changes of single bytes break a record, and with it the rest of its block. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    if (size == 0 || seed % 2)
        return LLVMFuzzerMutate(data, size, room);
    for (uint64_t i = 0; i <= seed / 2 % 4; i++)
        size = replace_number(data, size, room, hash_bytes((uint64_t[]){seed, i}, 16));
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ranks = make_spools(data, data + size);
    require(merge(&(struct merge_request){.link = &(struct link){.members = 1},
                                          .ranks = ranks,
                                          .rank_count = ranks,
                                          .open_spool = open_spool,
                                          .output = "trace.h5",
                                          .scratch_folder = "",
                                          .clock_reference = clock_reference()}));
    for (int rank = 0; rank < ranks; rank++) {
        close(spools[rank].live_fd);
        close(spools[rank].log_fd);
    }
    return 0;
}
