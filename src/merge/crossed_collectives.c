#include "merge/crossed_collectives.h"

#include "core/failure.h"
#include "core/hash.h"
#include "core/message.h"
#include "merge/sequence.h"
#include "merge/union.h"

/* What one rank did on one communicator. Ranks whose counts differ, as after a kill, are not
 * compared: that proves no crossing. */
struct pattern {
    int64_t comm, blocking, nonblocking;
    uint64_t places;  /* a digest of the numbers that the non-blocking ones have */
    int64_t has_gaps; /* from a pause, so that the two kinds cannot be counted apart */
};

/* Those of one rank. */
struct patterns {
    int32_t rank;
    struct dictionary comms;
    struct ARRAY_OF(struct pattern) of_comm;
};

/* The job's number of the row's communicator, or -1 if the row is not in its ordinary series. */
static int64_t comm_of(const struct mpi_collectives_row *row, const struct ids *comms)
{
    bool ordinary = row->seq >= 0 && row->seq < SEQ_SERIES && (size_t)row->comm < comms->count;
    return ordinary ? comms->at[row->comm] : -1;
}

/* NULL when memory runs out. */
static struct pattern *pattern_of(struct patterns *patterns, int64_t comm)
{
    int32_t id = dictionary_add(&patterns->comms, &comm, sizeof comm);
    if (id < 0 || !ARRAY_REACH(&patterns->of_comm, id))
        return NULL;
    patterns->of_comm.at[id].comm = comm;
    return &patterns->of_comm.at[id];
}

static void end_rank(struct patterns *patterns, struct dictionary *found)
{
    for (size_t i = 0; found && i < patterns->of_comm.count; i++)
        if (patterns->of_comm.at[i].nonblocking && !patterns->of_comm.at[i].has_gaps)
            dictionary_add(found, &patterns->of_comm.at[i], sizeof(struct pattern));
    dictionary_free(&patterns->comms);
    ARRAY_FREE(&patterns->of_comm);
}

static bool has_gaps(struct pattern *pattern, const struct mpi_collectives_row *row)
{
    pattern->has_gaps |= row->seq != pattern->blocking + pattern->nonblocking;
    return pattern->has_gaps;
}

static void list_patterns(struct rows *rows, const struct ids *comms, struct dictionary *found)
{
    struct patterns patterns = {0};
    for (int64_t i = 0; i < rows->count && !failure(); i++) {
        const struct mpi_collectives_row *row = rows_at(rows, i);
        if (row->rank != patterns.rank)
            end_rank(&patterns, found);
        patterns.rank = row->rank;
        int64_t comm = comm_of(row, comms);
        struct pattern *pattern = comm < 0 ? NULL : pattern_of(&patterns, comm);
        if (!pattern || has_gaps(pattern, row))
            continue;
        if (row->done == row->call) {
            pattern->blocking++;
        } else {
            pattern->nonblocking++;
            pattern->places = hash_mix(pattern->places, (uint64_t)row->seq);
        }
    }
    end_rank(&patterns, found);
}

/* On member 0. The patterns are distinct, so two with equal counts differ in their places. Answers
 * for each whether its communicator is crossed. */
static void judge(const struct dictionary *patterns, struct ids *answers)
{
    struct dictionary counts = {0};
    struct dictionary crossed = {0};
    for (int32_t id = 0; id < dictionary_count(patterns); id++) {
        const void *pattern = dictionary_key(patterns, id);
        if (dictionary_find(&counts, pattern, offsetof(struct pattern, places)) >= 0)
            dictionary_add(&crossed, pattern, sizeof(int64_t));
        dictionary_add(&counts, pattern, offsetof(struct pattern, places));
    }
    for (int32_t id = 0; id < dictionary_count(patterns); id++)
        (void)ARRAY_PUSH(
            answers, dictionary_find(&crossed, dictionary_key(patterns, id), sizeof(int64_t)) >= 0);
    int32_t count = dictionary_count(&crossed);
    if (count)
        say("on %d communicator%s the ranks started blocking and non-blocking collectives in "
            "different orders, which MPI forbids; the trace numbers the two kinds apart there.",
            count, count == 1 ? "" : "s");
    dictionary_free(&counts);
    dictionary_free(&crossed);
}

static void renumber(struct rows *rows, const struct ids *comms, const struct dictionary *crossed)
{
    struct patterns patterns = {0};
    for (int64_t i = 0; i < rows->count && !failure(); i++) {
        struct mpi_collectives_row *row = rows_edit(rows, i);
        if (row->rank != patterns.rank)
            end_rank(&patterns, NULL);
        patterns.rank = row->rank;
        int64_t comm = comm_of(row, comms);
        struct pattern *pattern =
            dictionary_find(crossed, &comm, sizeof comm) < 0 ? NULL : pattern_of(&patterns, comm);
        if (pattern && has_gaps(pattern, row))
            row->seq = -1;
        else if (pattern)
            row->seq = row->done == row->call ? pattern->blocking++
                                              : SEQ_NONBLOCKING + pattern->nonblocking++;
    }
    end_rank(&patterns, NULL);
}

void crossed_collectives_separate(const struct link *link, struct share *share,
                                  const struct ids *comms)
{
    struct rows *rows = share->tables[TABLE_mpi_collectives];
    struct dictionary own = {0};
    struct dictionary_union joined = {0};
    struct ids all_answers = {0};
    struct ids answers = {0};
    list_patterns(rows, comms, &own);
    union_gather(link, &joined, &own);
    if (link->member == 0 && !failure())
        judge(&joined.keys, &all_answers);
    union_scatter(link, &joined, &all_answers, &answers);

    struct dictionary crossed = {0};
    for (size_t id = 0; id < answers.count && !failure(); id++)
        if (answers.at[id])
            dictionary_add(&crossed, dictionary_key(&own, (int32_t)id), sizeof(int64_t));
    if (dictionary_count(&crossed))
        renumber(rows, comms, &crossed);
    dictionary_free(&crossed);
    ARRAY_FREE(&all_answers);
    ARRAY_FREE(&answers);
    union_free(&joined);
    dictionary_free(&own);
}
