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

/* What a message's number depends on, besides its row. */
struct __attribute__((packed)) circumstances {
    int64_t start, end; /* of its posting call, if `may_race` */
    int32_t thread;
    bool may_race, uncertain;
};

/* A message whose envelope found no room. It waits in the pile that the envelope's hash names. */
struct __attribute__((packed)) deferred {
    struct mpi_receives_row row;
    struct circumstances circumstances;
};

enum { PILES = 16 };

/* Numbers the first envelopes that it meets, as many as fit in memory. */
struct pass {
    const struct sequence_job *job;
    struct rows *messages; /* the job's, or a pile */
    uint64_t depth;
    struct dictionary keys;
    struct ARRAY_OF(struct envelope) envelopes;
    struct rows *piles[PILES];
    int64_t first_deferred; /* + 1 */
    int64_t unordered;
};

static struct envelope_key key_of(const struct mpi_sends_row *row)
{
    return (struct envelope_key){row->comm, row->peer, row->tag};
}

static bool is_vague(const struct mpi_sends_row *row)
{
    return row->comm < 0 || row->peer < 0 || row->tag < 0;
}

static bool awaits_number(const struct mpi_sends_row *row)
{
    return !is_vague(row) &&
           (row->seq == SEQ_MATCHED || row->seq == SEQ_PENDING || row->seq == SEQ_PROBE);
}

/* The patterns are those whose later messages have no certain number. */
static bool is_uncertain(const struct dictionary *patterns, struct envelope_key key)
{
    for (int wild = 0; wild < 5 && dictionary_count(patterns); wild++) {
        struct envelope_key pattern = {wild & 4 ? ANY_COMM : key.comm,
                                       wild & 5 ? RECORD_ANY : key.peer,
                                       wild & 6 ? RECORD_ANY : key.tag};
        if (dictionary_find(patterns, &pattern, sizeof pattern) >= 0)
            return true;
    }
    return false;
}

static void find_circumstances(const struct sequence_job *job, const struct dictionary *patterns,
                               const struct mpi_sends_row *row, struct circumstances *found)
{
    bool unseen = row->device_buffer == ROW_UNSEEN;
    *found = (struct circumstances){.uncertain = is_uncertain(patterns, key_of(row))};
    if (unseen && row->done >= 0) {
        const struct unseen_span *span = &job->spans[row->done];
        *found = (struct circumstances){span->from, span->until, -1, true, found->uncertain};
    } else if (job->calls && !unseen) {
        const struct mpi_calls_row *call = rows_at(job->calls, row->call);
        *found =
            (struct circumstances){call->start, call->end, call->thread, true, found->uncertain};
    }
}

/* NULL if there is no room for it. */
static struct envelope *envelope_of(struct pass *pass, struct envelope_key key)
{
    int32_t id = dictionary_find(&pass->keys, &key, sizeof key);
    if (id < 0 && dictionary_count(&pass->keys) < pass->job->max_envelopes)
        id = dictionary_add(&pass->keys, &key, sizeof key);
    return id >= 0 && ARRAY_REACH(&pass->envelopes, id) ? &pass->envelopes.at[id] : NULL;
}

static size_t pile_of(const struct pass *pass, const struct mpi_sends_row *row)
{
    struct envelope_key key = key_of(row);
    return (hash_mix(hash_bytes(&key, sizeof key), pass->depth) >> 32) % PILES;
}

static void defer(struct pass *pass, int64_t index, const struct circumstances *circumstances)
{
    const void *row = rows_at(pass->messages, index);
    struct rows **pile = &pass->piles[pile_of(pass, row)];
    if (!*pile && !(*pile = rows_new(sizeof(struct deferred), pass->messages->folders)))
        return;
    struct deferred deferred = {.circumstances = *circumstances};
    memcpy(&deferred.row, row, pass->job->messages->row_size);
    *(struct deferred *)rows_append(*pile) = deferred;
    pass->first_deferred = pass->first_deferred ? pass->first_deferred : index + 1;
}

static void give_up_on(struct pass *pass, int64_t index)
{
    struct mpi_sends_row *row = rows_edit(pass->messages, index);
    pass->unordered += row->seq != -1 && row->device_buffer != ROW_UNSEEN;
    row->seq = -1;
}

/* Two threads that are inside their posting calls at once reach MPI in either order. Whatever else
 * a call overlaps also overlaps the one that ends last, and has been given up on already. */
static void check_for_race(struct pass *pass, struct envelope *envelope, int64_t index,
                           const struct circumstances *call)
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

static void number(struct pass *pass, int64_t index, const struct circumstances *circumstances)
{
    struct mpi_sends_row *row = rows_edit(pass->messages, index);
    struct envelope *envelope = envelope_of(pass, key_of(row));
    if (!envelope) {
        defer(pass, index, circumstances);
        return;
    }
    if (row->seq == SEQ_PROBE) {
        envelope->probe = envelope->probe ? envelope->probe : row->call + 1;
        row->seq = SEQ_NO_MESSAGE;
        return;
    }
    row->seq = row->seq == SEQ_MATCHED ? envelope->next : -1;
    envelope->next += row->device_buffer == ROW_UNSEEN ? row->bytes : 1;
    if (pass->job->receives)
        ((struct mpi_receives_row *)row)->probe = envelope->probe - 1;
    envelope->probe = 0;
    if (circumstances->uncertain)
        give_up_on(pass, index);
    if (circumstances->may_race)
        check_for_race(pass, envelope, index, circumstances);
}

static int64_t end_pass(struct pass *pass);

static int64_t number_pile(const struct pass *outer, struct rows *pile)
{
    struct pass pass = {outer->job, pile, .depth = outer->depth + 1};
    for (int64_t i = 0; i < pile->count && !failure(); i++) {
        struct circumstances circumstances =
            ((const struct deferred *)rows_at(pile, i))->circumstances;
        number(&pass, i, &circumstances);
    }
    return end_pass(&pass);
}

/* A pile has its rows in the order in which they were deferred. */
static void take_back(struct pass *pass)
{
    int64_t next[PILES] = {0};
    for (int64_t i = pass->first_deferred - 1; i < pass->messages->count; i++) {
        struct mpi_sends_row *row = rows_edit(pass->messages, i);
        if (failure())
            return;
        size_t pile = pile_of(pass, row);
        if (awaits_number(row))
            memcpy(row, rows_at(pass->piles[pile], next[pile]++), pass->job->messages->row_size);
    }
}

/* Numbers what was deferred, and gives how many messages were given up on. */
static int64_t end_pass(struct pass *pass)
{
    dictionary_free(&pass->keys);
    ARRAY_FREE(&pass->envelopes);
    for (size_t i = 0; i < PILES; i++)
        pass->unordered += pass->piles[i] ? number_pile(pass, pass->piles[i]) : 0;
    if (pass->first_deferred)
        take_back(pass);
    for (size_t i = 0; i < PILES; i++)
        rows_free(pass->piles[i]);
    return pass->unordered;
}

static void remove_non_messages(const struct sequence_job *job, int64_t first)
{
    struct rows *rows = job->messages;
    int64_t kept = first;
    for (int64_t i = first; i < rows->count; i++) {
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

int64_t sequence_assign(const struct sequence_job *job)
{
    struct pass pass = {job, job->messages, .depth = 0};
    struct dictionary patterns = {0};
    int64_t first_odd = job->messages->count; /* all before it are plain messages */
    for (int64_t i = job->first; i < job->messages->count; i++) {
        const struct mpi_sends_row *row = rows_at(job->messages, i);
        if (row->seq != SEQ_MATCHED || is_vague(row) || row->device_buffer == ROW_UNSEEN)
            first_odd = least(first_odd, i);
        if (row->seq == SEQ_DOUBTFUL || (row->seq == SEQ_PENDING && is_vague(row))) {
            struct envelope_key pattern = key_of(row);
            dictionary_add(&patterns, &pattern, sizeof pattern);
        } else if (awaits_number(row)) {
            struct circumstances circumstances;
            find_circumstances(job, &patterns, row, &circumstances);
            number(&pass, i, &circumstances);
        }
    }
    dictionary_free(&patterns);
    int64_t unordered = end_pass(&pass);
    remove_non_messages(job, first_odd);
    return unordered;
}
