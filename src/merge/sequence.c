#include "merge/sequence.h"

#include "core/dictionary.h"
#include "core/failure.h"
#include "core/hash.h"
#include "core/records.h"
#include "core/tables.h"

#include <assert.h>

static_assert(offsetof(struct mpi_receives_row, seq) == offsetof(struct mpi_sends_row, seq),
              "mpi/receives begins with the columns of mpi/sends");

struct envelope_key {
    int32_t comm, peer, tag;
};

struct envelope {
    int64_t next;
    int64_t probe; /* its call + 1, or 0 */
    /* Of the posting call that ended last: its message's row + 1, its end and its thread. */
    int64_t busy_row, busy_until;
    int32_t busy_thread;
};

struct pass {
    const struct sequence_job *job;
    struct dictionary keys;
    struct ARRAY_OF(struct envelope) envelopes;
    struct dictionary uncertain; /* patterns whose later messages have no certain number */
    int64_t unordered;
    bool overflowed;
};

static bool is_uncertain(const struct pass *pass, struct envelope_key key)
{
    for (int wild = 0; wild < 5 && dictionary_count(&pass->uncertain); wild++) {
        struct envelope_key pattern = {wild & 4 ? ANY_COMM : key.comm,
                                       wild & 5 ? RECORD_ANY : key.peer,
                                       wild & 6 ? RECORD_ANY : key.tag};
        if (dictionary_find(&pass->uncertain, &pattern, sizeof pattern) >= 0)
            return true;
    }
    return false;
}

/* NULL if the envelope has to wait for a later pass. */
static struct envelope *envelope_of(struct pass *pass, struct envelope_key key)
{
    bool full = dictionary_count(&pass->keys) >= pass->job->max_envelopes;
    int32_t id = full ? dictionary_find(&pass->keys, &key, sizeof key)
                      : dictionary_add(&pass->keys, &key, sizeof key);
    pass->overflowed |= id < 0;
    return id >= 0 && ARRAY_REACH(&pass->envelopes, id) ? &pass->envelopes.at[id] : NULL;
}

static void give_up_on(struct pass *pass, int64_t index)
{
    struct mpi_sends_row *row = rows_edit(pass->job->messages, index);
    pass->unordered += row->seq != -1 && row->device_buffer != ROW_UNSEEN;
    row->seq = -1;
}

/* Two threads that are inside their posting calls at once reach MPI in either order. Whatever else
 * a call overlaps also overlaps the one that ends last, and has been given up on already. */
static void check_for_race(struct pass *pass, struct envelope *envelope, int64_t index,
                           const struct mpi_calls_row *call)
{
    if (envelope->busy_row && call->start <= envelope->busy_until &&
        call->thread != envelope->busy_thread) {
        give_up_on(pass, envelope->busy_row - 1);
        give_up_on(pass, index);
    }
    if (!envelope->busy_row || call->end > envelope->busy_until) {
        envelope->busy_row = index + 1;
        envelope->busy_until = call->end;
        envelope->busy_thread = call->thread;
    }
}

static void number(struct pass *pass, int64_t index)
{
    const struct sequence_job *job = pass->job;
    struct mpi_sends_row row = *(const struct mpi_sends_row *)rows_at(job->messages, index);
    struct envelope_key key = {row.comm, row.peer, row.tag};
    bool vague = row.comm < 0 || row.peer < 0 || row.tag < 0;
    if (row.seq == SEQ_DOUBTFUL || (row.seq == SEQ_PENDING && vague)) {
        dictionary_add(&pass->uncertain, &key, sizeof key);
        return;
    }
    if (vague || (row.seq != SEQ_MATCHED && row.seq != SEQ_PENDING && row.seq != SEQ_PROBE))
        return;
    struct envelope *envelope = envelope_of(pass, key);
    if (!envelope)
        return;

    struct mpi_sends_row *edited = rows_edit(job->messages, index);
    if (row.seq == SEQ_PROBE) {
        envelope->probe = envelope->probe ? envelope->probe : row.call + 1;
        edited->seq = SEQ_NO_MESSAGE;
        return;
    }
    edited->seq = row.seq == SEQ_MATCHED ? envelope->next : -1;
    bool unseen = row.device_buffer == ROW_UNSEEN;
    envelope->next += unseen ? row.bytes : 1;
    if (job->receives)
        ((struct mpi_receives_row *)edited)->probe = envelope->probe - 1;
    envelope->probe = 0;
    if (is_uncertain(pass, key))
        give_up_on(pass, index);
    if (unseen && row.done >= 0)
        check_for_race(pass, envelope, index,
                       &(struct mpi_calls_row){.thread = -1,
                                               .start = job->spans[row.done].from,
                                               .end = job->spans[row.done].until});
    else if (job->calls && !unseen)
        check_for_race(pass, envelope, index, rows_at(job->calls, row.call));
}

static void remove_non_messages(const struct sequence_job *job)
{
    struct rows *rows = job->messages;
    int64_t kept = job->first;
    for (int64_t i = job->first; i < rows->count; i++) {
        const struct mpi_sends_row *found = rows_at(rows, i);
        int64_t state = found->seq;
        if (state == SEQ_NO_MESSAGE || state == SEQ_PROBE || found->device_buffer == ROW_UNSEEN)
            continue;
        if (kept != i || state < -1) {
            struct mpi_receives_row row;
            memcpy(&row, rows_at(rows, i), rows->row_size);
            row.seq = state < -1 ? -1 : state;
            memcpy(rows_edit(rows, kept), &row, rows->row_size);
        }
        kept++;
    }
    rows->count = kept;
}

/* A pass numbers the first envelopes that it meets, as many as fit in memory. The next one begins
 * at the first row that was left out, with the uncertain patterns that were known there. */
int64_t sequence_assign(const struct sequence_job *job)
{
    struct pass pass = {.job = job};
    struct dictionary known = {0};
    for (int64_t first = job->first; first < job->messages->count && !failure();) {
        int64_t next = job->messages->count;
        int32_t patterns = 0;
        pass.overflowed = false;
        for (int64_t i = first; i < job->messages->count; i++) {
            number(&pass, i);
            if (pass.overflowed && i < next) {
                next = i;
                patterns = dictionary_count(&pass.uncertain);
            }
        }
        for (int32_t id = 0; id < patterns; id++)
            dictionary_add(&known, dictionary_key(&pass.uncertain, id),
                           sizeof(struct envelope_key));
        dictionary_free(&pass.uncertain);
        dictionary_free(&pass.keys);
        ARRAY_FREE(&pass.envelopes);
        pass.uncertain = known;
        known = (struct dictionary){0};
        first = next;
    }
    dictionary_free(&pass.uncertain);
    remove_non_messages(job);
    return pass.unordered;
}
