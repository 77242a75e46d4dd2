/* Joins the ranks' parts in NCCL communicators into /nccl/comms and /nccl/members. NCCL tells a
 * process only its own rank in a communicator, so this is also where peers and roots become world
 * ranks. */
#include "merge/nccl_rows.h"

#include "core/failure.h"
#include "merge/rows_sort.h"
#include "merge/union.h"

/* The answer about a communicator in which two processes claim one place: NCCL gave several
 * communicators one hash, and they cannot be told apart. */
enum { AMBIGUOUS = -2 };

/* Read as one little-endian number, places are in order of comm and then of rank. */
struct place {
    int32_t comm_rank, comm;
};

struct seat {
    struct place place;
    int32_t world_rank;
};

/* On member 0. */
struct directory {
    struct dictionary comms, places;
    struct ids world_ranks; /* for each place */
    struct bytes ambiguous; /* for each communicator */
};

static int32_t enrol(struct share *share, struct directory *directory,
                     const struct nccl_member_key *member)
{
    int64_t identity[] = {member->hash, member->ordinal};
    int32_t comm = dictionary_add(&directory->comms, identity, sizeof identity);
    if (comm < 0 || !ARRAY_REACH(&directory->ambiguous, comm))
        return 0;
    struct rows *comms = share->tables[TABLE_nccl_comms];
    if (comm == comms->count)
        SHARE_ADD(share, nccl_comms, member->size, member->nodes, 0, member->hash);
    struct nccl_comms_row *row = rows_edit(comms, comm);
    row->name = row->name ? row->name : member->name;

    struct place place = {member->comm_rank, comm};
    int32_t at = dictionary_add(&directory->places, &place, sizeof place);
    if ((size_t)at < directory->world_ranks.count || row->size != member->size)
        directory->ambiguous.at[comm] = 1;
    if ((size_t)at == directory->world_ranks.count)
        (void)ARRAY_PUSH(&directory->world_ranks, member->world_rank);
    return comm;
}

static void add_member_rows(struct share *share, const struct directory *directory)
{
    struct rows *seats = rows_new(sizeof(struct seat), share->scratch_folders);
    if (!seats)
        return;
    for (int32_t at = 0; !failure() && at < dictionary_count(&directory->places); at++) {
        const struct place *place = dictionary_key(&directory->places, at);
        if (!directory->ambiguous.at[place->comm])
            *(struct seat *)rows_append(seats) =
                (struct seat){*place, directory->world_ranks.at[at]};
    }
    rows_sort(seats, 0, offsetof(struct seat, place));
    for (int64_t i = 0; i < seats->count; i++) {
        const struct seat *seat = rows_at(seats, i);
        SHARE_ADD(share, nccl_members, seat->place.comm, seat->place.comm_rank, seat->world_rank);
    }
    rows_free(seats);
}

static void agree_on_comms(const struct link *link, struct share *share,
                           struct numbering *numbering, struct directory *directory)
{
    for (int32_t id = 0; id < dictionary_count(&share->nccl_comms); id++) {
        struct nccl_member_key *key = (void *)dictionary_key(&share->nccl_comms, id);
        key->name =
            (size_t)key->name < numbering->strings.count ? numbering->strings.at[key->name] : 0;
    }
    struct dictionary_union members = {0};
    struct ids comms = {0};
    union_gather(link, &members, &share->nccl_comms);
    for (int32_t id = 0; link->member == 0 && !failure() && id < dictionary_count(&members.keys);
         id++) {
        int32_t comm = enrol(share, directory, dictionary_key(&members.keys, id));
        (void)ARRAY_PUSH(&comms, comm);
    }
    add_member_rows(share, directory);
    union_scatter(link, &members, &comms, &numbering->rows[TABLE_nccl_comms]);
    ARRAY_FREE(&comms);
    union_free(&members);
}

static struct place place_of_peer(const struct numbering *numbering,
                                  const struct nccl_operations_row *row)
{
    const struct ids *comms = &numbering->rows[TABLE_nccl_comms];
    return (struct place){row->comm_peer,
                          (size_t)row->comm < comms->count ? comms->at[row->comm] : -1};
}

static int32_t answer(const struct directory *directory, const struct place *place)
{
    if (!directory->ambiguous.at || !directory->world_ranks.at)
        return -1;
    if ((size_t)place->comm < directory->ambiguous.count && directory->ambiguous.at[place->comm])
        return AMBIGUOUS;
    int32_t at = dictionary_find(&directory->places, place, sizeof *place);
    return (size_t)at < directory->world_ranks.count ? directory->world_ranks.at[at] : -1;
}

/* Each member asks only about the places that its rows name. */
static void agree_on_peers(const struct link *link, struct share *share,
                           const struct numbering *numbering, const struct directory *directory)
{
    struct rows *operations = share->tables[TABLE_nccl_operations];
    struct dictionary questions = {0};
    for (int64_t i = 0; i < operations->count; i++) {
        struct place place = place_of_peer(numbering, rows_at(operations, i));
        dictionary_add(&questions, &place, sizeof place);
    }
    struct dictionary_union joined = {0};
    struct ids all_answers = {0};
    struct ids answers = {0};
    union_gather(link, &joined, &questions);
    for (int32_t id = 0; link->member == 0 && id < dictionary_count(&joined.keys); id++)
        (void)ARRAY_PUSH(&all_answers, answer(directory, dictionary_key(&joined.keys, id)));
    union_scatter(link, &joined, &all_answers, &answers);

    for (int64_t i = 0; i < operations->count; i++) {
        struct nccl_operations_row *row = rows_edit(operations, i);
        struct place place = place_of_peer(numbering, row);
        int32_t id = dictionary_find(&questions, &place, sizeof place);
        int32_t world_rank = (size_t)id < answers.count ? answers.at[id] : -1;
        if (world_rank == AMBIGUOUS)
            row->seq = world_rank = -1;
        row->peer = row->peer < 0 ? -1 : world_rank;
        row->root = row->root < 0 ? -1 : world_rank;
    }
    ARRAY_FREE(&all_answers);
    ARRAY_FREE(&answers);
    union_free(&joined);
    dictionary_free(&questions);
}

void nccl_rows_agree(const struct link *link, struct share *share, struct numbering *numbering)
{
    struct directory directory = {0};
    agree_on_comms(link, share, numbering, &directory);
    agree_on_peers(link, share, numbering, &directory);
    dictionary_free(&directory.comms);
    dictionary_free(&directory.places);
    ARRAY_FREE(&directory.world_ranks);
    ARRAY_FREE(&directory.ambiguous);
}
