#include "merge/cubin_rows.h"

#include "core/failure.h"
#include "merge/union.h"

#include <string.h>

enum { WORD = sizeof(struct gpu_cubin_words_row) };

static int64_t words_of(int64_t bytes)
{
    return (bytes + WORD - 1) / WORD;
}

static struct gpu_cubins_row cubin_at(struct share *share, int64_t row)
{
    return *(const struct gpu_cubins_row *)rows_at(share->tables[TABLE_gpu_cubins], row);
}

/* An earlier rank of this member may have had it. */
static int32_t add_cubin(struct share *share, int64_t crc, const struct bytes *bytes)
{
    int32_t row = 0;
    for (; row < share->tables[TABLE_gpu_cubins]->count; row++)
        if (cubin_at(share, row).crc == crc && cubin_at(share, row).bytes == (int64_t)bytes->count)
            return row;
    SHARE_ADD(share, gpu_cubins, crc, (int64_t)bytes->count,
              share->tables[TABLE_gpu_cubin_words]->count);
    for (size_t at = 0; at < bytes->count; at += WORD) {
        int64_t word = 0;
        memcpy(&word, bytes->at + at, bytes->count - at < WORD ? bytes->count - at : WORD);
        SHARE_ADD(share, gpu_cubin_words, word);
    }
    return row;
}

void cubin_rows_take(struct share *share, struct cubin_rows *cubins, const struct record *part)
{
    const struct cubin_part_record *given = &part->cubin_part;
    if (given->offset == 0) {
        cubins->arriving = *given;
        cubins->bytes.count = 0;
    }
    if (given->crc != cubins->arriving.crc || given->offset != (int64_t)cubins->bytes.count ||
        given->size == 0 || !bytes_append(&cubins->bytes, part->tail, (size_t)given->size) ||
        (int64_t)cubins->bytes.count != cubins->arriving.total)
        return;
    int32_t id = dictionary_add(&cubins->crcs, &given->crc, sizeof given->crc);
    if (id >= 0 && ARRAY_REACH(&cubins->rows, id))
        cubins->rows.at[id] = add_cubin(share, given->crc, &cubins->bytes);
    ARRAY_FREE(&cubins->bytes);
}

int32_t cubin_rows_find(const struct cubin_rows *cubins, int64_t crc)
{
    int32_t id = dictionary_find(&cubins->crcs, &crc, sizeof crc);
    return (size_t)id < cubins->rows.count ? cubins->rows.at[id] : -1;
}

void cubin_rows_free(struct cubin_rows *cubins)
{
    ARRAY_FREE(&cubins->bytes);
    ARRAY_FREE(&cubins->rows);
    dictionary_free(&cubins->crcs);
}

bool cubin_rows_read(struct share *share, int32_t row, struct bytes *into)
{
    struct gpu_cubins_row cubin = cubin_at(share, row);
    if (failure() || !ARRAY_RESERVE(into, (size_t)words_of(cubin.bytes) * WORD))
        return false;
    rows_read(share->tables[TABLE_gpu_cubin_words], cubin.first, words_of(cubin.bytes), into->at);
    into->count = (size_t)cubin.bytes;
    return !failure();
}

/* The job's numbers are given in the order of the members, so those above `taken` are new here. */
static void keep_new(struct share *share, const struct ids *became, int64_t taken)
{
    struct rows *cubins = share->tables[TABLE_gpu_cubins];
    struct rows *words = share->tables[TABLE_gpu_cubin_words];
    int64_t kept = 0;
    int64_t end = 0;
    for (size_t row = 0; row < became->count && !failure(); row++) {
        struct gpu_cubins_row cubin = cubin_at(share, (int64_t)row);
        if (became->at[row] <= taken)
            continue;
        for (int64_t i = 0; cubin.first != end && i < words_of(cubin.bytes); i++) {
            struct gpu_cubin_words_row word =
                *(const struct gpu_cubin_words_row *)rows_at(words, cubin.first + i);
            *(struct gpu_cubin_words_row *)rows_edit(words, end + i) = word;
        }
        cubin.first = end;
        end += words_of(cubin.bytes);
        *(struct gpu_cubins_row *)rows_edit(cubins, kept++) = cubin;
    }
    cubins->count = kept;
    words->count = end;
}

void cubin_rows_agree(const struct link *link, struct share *share, struct numbering *numbering)
{
    struct rows *cubins = share->tables[TABLE_gpu_cubins];
    int64_t any;
    tree_scan(link, TREE_SUM, &cubins->count, 1, NULL, &any);
    if (!any)
        return;
    struct dictionary own = {0};
    for (int64_t row = 0; row < cubins->count; row++)
        dictionary_add(&own, rows_at(cubins, row), offsetof(struct gpu_cubins_row, first));
    struct dictionary_union joined = {0};
    struct ids *became = &numbering->rows[TABLE_gpu_cubins];
    union_gather(link, &joined, &own);
    union_scatter(link, &joined, NULL, became);
    union_free(&joined);
    dictionary_free(&own);

    int64_t highest = -1;
    for (size_t i = 0; i < became->count; i++)
        highest = became->at[i] > highest ? became->at[i] : highest;
    int64_t taken;
    tree_scan(link, TREE_MAX, &highest, 1, &taken, NULL);
    keep_new(share, became, taken);
    int64_t before;
    tree_scan(link, TREE_SUM, &share->tables[TABLE_gpu_cubin_words]->count, 1, &before, NULL);
    for (int64_t row = 0; row < cubins->count; row++)
        ((struct gpu_cubins_row *)rows_edit(cubins, row))->first += before;
}
