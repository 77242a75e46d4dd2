#include "core/spool.h"

#include "core/array.h"
#include "core/block_queue.h"
#include "core/failure.h"
#include "core/files.h"
#include "core/records.h"
#include "core/spool_files.h"
#include "core/spool_medium.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/timex.h>

enum { MEMORY_SPOOL_LIMIT = 64 << 20, PARKING_SHARE_OF_LIMIT = 32 };

struct slot {
    struct block_header *block;
    bool taken;
    uint64_t saved_sequence, saved_size; /* where it is not mapped: what `live` has of it */
};

static struct {
    struct spool_files files;
    uint64_t limit;
    struct spool_medium medium;
    struct spool_header *header;
    struct block_header *journal;
    atomic_bool closed;
    atomic_int writers;
    atomic_uint_fast64_t log_size, live_size;
    pthread_mutex_t lock; /* for the slots, and for whose spool it is */
    struct ARRAY_OF(struct slot) slots;
} spool = {.files = SPOOL_FILES_CLOSED, .lock = PTHREAD_MUTEX_INITIALIZER};

static void *map_next_block(void)
{
    uint64_t offset = spool.live_size;
    if (!file_reserve(spool.files.live_fd, offset, SPOOL_BLOCK_SIZE))
        return NULL;
    void *memory = spool.medium.mapped ? mmap(NULL, SPOOL_BLOCK_SIZE, PROT_READ | PROT_WRITE,
                                              MAP_SHARED, spool.files.live_fd, (off_t)offset)
                                       : mmap(NULL, SPOOL_BLOCK_SIZE, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    spool.live_size += SPOOL_BLOCK_SIZE;
    return memory;
}

static struct block_header *add_slot(bool taken)
{
    struct block_header *block =
        ARRAY_RESERVE(&spool.slots, spool.slots.count + 1) ? map_next_block() : NULL;
    if (block) {
        *block = (struct block_header){.magic = SPOOL_BLOCK_MAGIC, .lane = spool.slots.count};
        spool.slots.at[spool.slots.count++] = (struct slot){block, taken, UINT64_MAX, 0};
        if (spool.header)
            spool.header->lanes = (uint32_t)spool.slots.count;
    }
    return block;
}

/* The header, the journal, and a block for the first thread. */
static bool map_first_blocks(void)
{
    spool.medium = spool_medium_of(spool.files.live_fd);
    spool.live_size = 0;
    spool.slots.count = 0;
    struct spool_header *header = map_next_block();
    if (!header || !(spool.journal = add_slot(true)) || !add_slot(false))
        return false;
    header->lanes = (uint32_t)spool.slots.count;
    header->unmapped = !spool.medium.mapped;
    spool.header = header;
    return true;
}

const char *spool_parent(const char *chosen)
{
    const char *temporary = getenv("TMPDIR");
    return *chosen ? chosen : temporary && *temporary ? temporary : "/tmp";
}

bool spool_open(const struct spool_settings *settings)
{
    spool.limit = (uint64_t)settings->limit;
    if (!spool_files_create(&spool.files, settings->parent, settings->job, settings->rank) ||
        !map_first_blocks()) {
        failure_set("cannot make a spool in %s: %s", settings->parent, strerror(errno));
        spool_release(true);
        if (spool.limit > MEMORY_SPOOL_LIMIT)
            spool.limit = MEMORY_SPOOL_LIMIT;
        if (!spool_files_create_in_memory(&spool.files) || !map_first_blocks()) {
            spool_release(true);
            return false;
        }
    }
    struct spool_header *header = spool.header;
    header->version = SPOOL_VERSION;
    header->job = settings->job;
    header->rank = settings->rank;
    header->ranks = settings->ranks;
    header->identity = spool_identity(header);
    header->started = settings->started;
    header->clock.tsc = clock_is_tsc();
#define R(name) header->field_counts[KIND_##name] = sizeof(struct name##_record) / sizeof(int64_t);
    RECORDS(R)
#undef R
    memcpy(header->magic, SPOOL_MAGIC, sizeof header->magic);
    spool_beat();
    return true;
}

void spool_assign(uint64_t job, int rank, int ranks)
{
    struct spool_header *header = spool.header;
    pthread_mutex_lock(&spool.lock);
    if (*spool.files.folder && header->job != job)
        spool_files_rename(&spool.files, job, rank);
    header->former_job = header->job;
    header->job = job;
    header->rank = rank;
    header->ranks = ranks;
    header->identity = spool_identity(header);
    pthread_mutex_unlock(&spool.lock);
}

struct spool_header *spool_header(void)
{
    return spool.header;
}

const char *spool_folder(void)
{
    return spool.files.folder;
}

struct block_header *spool_journal_block(void)
{
    return spool.journal;
}

/* Between these two a thread may use the descriptors. */
static bool begin_writing(void)
{
    spool.writers++;
    return spool.header && !spool.closed;
}

static void end_writing(void)
{
    spool.writers--;
}

static bool has_room(uint64_t size, enum loss_cause *cause)
{
    if (spool.log_size + spool.live_size + size > spool.limit)
        *cause = *spool.files.folder ? LOSS_SPOOL_LIMIT : LOSS_SPOOL_FAILED;
    else if (spool_medium_is_spent(&spool.medium, spool.files.live_fd))
        *cause = LOSS_SPOOL_MEMORY;
    else
        return true;
    return false;
}

struct block_header *spool_take_block(enum loss_cause *cause)
{
    struct block_header *block = NULL;
    *cause = LOSS_SPOOL_FAILED;
    if (begin_writing()) {
        pthread_mutex_lock(&spool.lock);
        for (size_t i = 0; i < spool.slots.count && !block; i++) {
            if (!spool.slots.at[i].taken) {
                spool.slots.at[i].taken = true;
                block = spool.slots.at[i].block;
            }
        }
        if (!block && has_room(SPOOL_BLOCK_SIZE, cause))
            block = add_slot(true);
        pthread_mutex_unlock(&spool.lock);
    }
    end_writing();
    return block;
}

void spool_return_block(struct block_header *block)
{
    if (spool.closed)
        return;
    pthread_mutex_lock(&spool.lock);
    spool.slots.at[block->lane].taken = false;
    pthread_mutex_unlock(&spool.lock);
}

/* With the lock held. A block that was logged and refilled while it was copied is saved as empty,
 * since the log has it. Its header goes last, so that a kill leaves none that promises too much. */
static bool save_block(size_t lane)
{
    static uint8_t records[BLOCK_CAPACITY];
    struct slot *slot = &spool.slots.at[lane];
    struct block_header saved = {.magic = SPOOL_BLOCK_MAGIC, .lane = lane};
    saved.sequence = __atomic_load_n(&slot->block->sequence, __ATOMIC_ACQUIRE);
    saved.size = __atomic_load_n(&slot->block->size, __ATOMIC_ACQUIRE);
    /* Only the journal has no records that change in place. */
    if (lane == SPOOL_JOURNAL_LANE && saved.sequence == slot->saved_sequence &&
        saved.size == slot->saved_size)
        return true;
    memcpy(records, slot->block + 1, saved.size);
    atomic_thread_fence(memory_order_acquire);
    if (__atomic_load_n(&slot->block->sequence, __ATOMIC_ACQUIRE) != saved.sequence)
        saved.size = 0;
    uint64_t offset = (lane + 1) * SPOOL_BLOCK_SIZE;
    if (!file_write_at(spool.files.live_fd, records, saved.size, offset + sizeof saved) ||
        !file_write_at(spool.files.live_fd, &saved, sizeof saved, offset))
        return false;
    slot->saved_sequence = saved.sequence;
    slot->saved_size = saved.size;
    return true;
}

static bool append_to_log(struct block_header *block, enum loss_cause *cause)
{
    uint64_t size = block_logged_size(block);
    if (block->lane != SPOOL_JOURNAL_LANE && !has_room(size, cause))
        return false;
    if (block->lane != SPOOL_JOURNAL_LANE && !spool.medium.mapped) {
        /* The log must refer to nothing that a kill would leave undefined. */
        pthread_mutex_lock(&spool.lock);
        save_block(SPOOL_JOURNAL_LANE);
        pthread_mutex_unlock(&spool.lock);
    }
    memset((uint8_t *)(block + 1) + block->size, 0, size - sizeof *block - block->size);
    block->checksum = block_checksum(block);
    uint64_t offset = atomic_fetch_add(&spool.log_size, size);
    return block_queue_add(block, offset) || file_write_at(spool.files.log_fd, block, size, offset);
}

static struct block_header *new_parking_place(void)
{
    struct block_header *block = NULL;
    enum loss_cause cause;
    pthread_mutex_lock(&spool.lock);
    if (spool.live_size < spool.limit / PARKING_SHARE_OF_LIMIT &&
        has_room(SPOOL_BLOCK_SIZE, &cause))
        block = add_slot(true);
    pthread_mutex_unlock(&spool.lock);
    return block ? block + 1 : NULL;
}

static bool write_parked(const struct block_header *block, uint64_t offset)
{
    return file_write_at(spool.files.log_fd, block, block_logged_size(block), offset);
}

/* Where `live` is not mapped, a block that waited would be lost in a kill while later ones are not.
 */
void spool_start_queue(void)
{
    if (spool.header && spool.medium.mapped)
        block_queue_start((struct block_store){new_parking_place, write_parked});
}

bool spool_log_block(struct block_header *block, enum loss_cause *cause)
{
    *cause = LOSS_SPOOL_FAILED;
    bool logged = begin_writing() && append_to_log(block, cause);
    if (logged) {
        /* In this order no kill can leave old records under a new number. */
        __atomic_store_n(&block->size, 0, __ATOMIC_RELEASE);
        __atomic_store_n(&block->sequence, block->sequence + 1, __ATOMIC_RELEASE);
    }
    end_writing();
    return logged;
}

/* The journal goes last, so that it defines whatever the other lanes refer to. */
void spool_save(void)
{
    if (!spool.header || spool.medium.mapped)
        return;
    bool saved = true;
    pthread_mutex_lock(&spool.lock);
    for (size_t lane = spool.slots.count; lane-- > 0;)
        saved &= save_block(lane);
    if (!file_write_at(spool.files.live_fd, spool.header, sizeof *spool.header, 0) || !saved)
        failure_set("cannot write the spool in %s: %s", spool.files.folder, strerror(errno));
    pthread_mutex_unlock(&spool.lock);
}

/* The kernel's bound is whatever NTP or PTP last told it, and grows until it is told again. */
static void watch_wall_clock(struct spool_unlinked *unlinked)
{
    struct timex clock = {0};
    int state = adjtimex(&clock);
    int64_t error = (int64_t)clock.maxerror * 1000;
    if (state < 0 || state == TIME_ERROR || (clock.status & STA_UNSYNC) || error <= 0)
        unlinked->wall_error_ns = -1;
    else if (unlinked->wall_error_ns >= 0 && error > unlinked->wall_error_ns)
        unlinked->wall_error_ns = error;
}

void spool_beat(void)
{
    struct spool_header *header = spool.header;
    if (!header)
        return;
    if (header->unlinked.applies && header->ranks > 1)
        watch_wall_clock(&header->unlinked);
    header->pairs[(header->beats + 1) % 2] = clock_pair_now();
    __atomic_store_n(&header->beats, header->beats + 1, __ATOMIC_RELEASE);
    spool_save();
}

void spool_close(bool complete, int *live_fd, int *log_fd)
{
    spool.closed = true;
    while (spool.writers)
        sched_yield();
    if (spool.header)
        block_queue_stop();
    if (spool.header)
        spool.header->complete = complete;
    spool_save();
    *live_fd = spool.files.live_fd;
    *log_fd = spool.files.log_fd;
}

void spool_mark_merged(void)
{
    if (!spool.header)
        return;
    spool.header->merged = true;
    if (!spool.medium.mapped)
        file_write_at(spool.files.live_fd, spool.header, sizeof *spool.header, 0);
}

void spool_release(bool remove)
{
    spool_files_close(&spool.files, remove);
}

void spool_disown(void)
{
    spool.closed = true;
    spool.header = NULL;
    spool.journal = NULL;
    spool_release(false);
}
