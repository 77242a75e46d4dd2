#include "cupti/cubins.h"

#include "core/dictionary.h"
#include "core/files.h"
#include "core/lane.h"
#include "core/notes.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

enum { PIECE_SIZE = 256 * RECORD_MAX_TAIL };

struct waiting {
    uint64_t offset, size;
    bool settled; /* it has been recorded, or never will be */
};

static struct {
    __typeof__(cuptiGetCubinCrc) *get_crc;
    pthread_mutex_t lock;
    int fd;
    uint64_t limit, size;
    struct dictionary modules, crcs;
    struct ARRAY_OF(struct waiting) waiting;
} cubins = {.lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1};

void cubins_start(int64_t limit)
{
    cubins.get_crc = (__typeof__(cubins.get_crc))cupti_function("cuptiGetCubinCrc");
    cubins.limit = (uint64_t)limit;
}

static bool open_file(void)
{
    char path[PATH_MAX];
    errno = ENOENT;
    if (cubins.fd < 0 && *spool_folder() && path_join(spool_folder(), "cubins-XXXXXX", path) &&
        (cubins.fd = mkostemp(path, O_CLOEXEC)) >= 0)
        unlink(path);
    return cubins.fd >= 0;
}

static void keep(uint64_t crc, const void *cubin, size_t size)
{
    int32_t id = dictionary_find(&cubins.crcs, &crc, sizeof crc);
    if (id >= 0 && cubins.waiting.at[id].size != size) {
        cubins.waiting.at[id].settled = true;
        note("some PC samples may have no source line or a wrong one: two cubins have one CRC");
    }
    if (id >= 0 || size > cubins.limit - cubins.size)
        return;
    if (!open_file() || !file_write_at(cubins.fd, cubin, size, cubins.size)) {
        note("some PC samples may have no source line: cubins cannot be kept beside the spool: %s",
             strerror(errno));
    } else if (ARRAY_RESERVE(&cubins.waiting, cubins.waiting.count + 1) &&
               dictionary_add(&cubins.crcs, &crc, sizeof crc) >= 0) {
        cubins.waiting.at[cubins.waiting.count++] = (struct waiting){cubins.size, size, false};
        cubins.size += size;
    }
}

void cubins_add(const CUpti_ModuleResourceData *module)
{
    CUpti_GetCubinCrcParams asked = {CUpti_GetCubinCrcParamsSize, module->cubinSize, module->pCubin,
                                     0};
    /* The child of a fork has no spool, and may not write to its parent's file. */
    if (!spool_header() || !cubins.get_crc || cubins.get_crc(&asked) != CUPTI_SUCCESS)
        return;
    uint64_t key[] = {module->moduleId, module->cubinSize};
    pthread_mutex_lock(&cubins.lock);
    dictionary_add(&cubins.modules, key, sizeof key);
    keep(asked.cubinCrc, module->pCubin, module->cubinSize);
    note_failure("some PC samples may have no source line");
    pthread_mutex_unlock(&cubins.lock);
}

bool cubins_know(const CUpti_ModuleResourceData *module)
{
    uint64_t key[] = {module->moduleId, module->cubinSize};
    pthread_mutex_lock(&cubins.lock);
    bool known = dictionary_find(&cubins.modules, key, sizeof key) >= 0;
    pthread_mutex_unlock(&cubins.lock);
    return known;
}

static bool record_piece(struct cubin_part_record part, const uint8_t *piece, size_t size)
{
    for (size_t at = 0; at < size; at += (size_t)part.size, part.offset += part.size) {
        part.size = size - at < RECORD_MAX_TAIL ? (int64_t)(size - at) : RECORD_MAX_TAIL;
        if (!lane_reserve(&this_lane))
            return false;
        lane_commit_tail(&this_lane, fill_cubin_part(&this_lane, part), piece + at,
                         (size_t)part.size);
    }
    return true;
}

/* The merge drops a cubin that is not whole, and says so. */
static void record(uint64_t crc, const struct waiting *cubin)
{
    static uint8_t piece[PIECE_SIZE];
    for (uint64_t at = 0; at < cubin->size; at += sizeof piece) {
        size_t size = cubin->size - at < sizeof piece ? cubin->size - at : sizeof piece;
        struct cubin_part_record part = {(int64_t)crc, (int64_t)cubin->size, (int64_t)at, 0};
        if (file_read_at(cubins.fd, piece, size, cubin->offset + at) != size ||
            !record_piece(part, piece, size))
            return;
    }
}

void cubins_record(uint64_t crc)
{
    pthread_mutex_lock(&cubins.lock);
    int32_t id = dictionary_find(&cubins.crcs, &crc, sizeof crc);
    if (id >= 0 && !cubins.waiting.at[id].settled) {
        cubins.waiting.at[id].settled = true;
        record(crc, &cubins.waiting.at[id]);
    }
    pthread_mutex_unlock(&cubins.lock);
}

static void release(bool for_good)
{
    pthread_mutex_lock(&cubins.lock);
    if (cubins.fd >= 0)
        close(cubins.fd);
    cubins.fd = -1;
    cubins.size = 0;
    if (for_good)
        cubins.limit = 0;
    dictionary_free(&cubins.modules);
    dictionary_free(&cubins.crcs);
    ARRAY_FREE(&cubins.waiting);
    pthread_mutex_unlock(&cubins.lock);
}

void cubins_discard(void)
{
    release(false);
}

void cubins_stop(void)
{
    release(true);
}
