#include "pmpi/awaiting.h"

#include "core/status_items.h"
#include "core/words.h"
#include "stack/own_memory.h"

/* The peers in the envelope of a request that is no message. A collective's tag is its number. */
enum { PEER_OF_COLLECTIVE, PEER_OF_UNKNOWN };

/* Any more are one unknown wait. */
enum { MOST_WAITS = 64, MOST_REQUESTS = 1 << 16 };

int64_t fortran_requests[FORTRAN_REQUESTS];

/* Where in a request a word is 1 once it is complete, or 0 if that is not known. */
static size_t completion_offset;

static struct collective_count no_count;
_Thread_local struct collective_count *latest_count = &no_count;

void awaiting_find_count(int64_t handle)
{
    struct collective_count *count = collective_count_of(handle);
    latest_count = count ? count : &no_count;
}

void awaiting_other_request(unsigned mode, int64_t request, bool once)
{
    int64_t comm = this_whereabouts.awaited.comm;
    const struct collective_count *count =
        once && this_whereabouts.calls[LAYER_MPI].awaits == AWAITS_COLLECTIVE
            ? collective_count_of(comm)
            : NULL;
    posted_remember(mode, request,
                    envelope_of(ENVELOPE_COLLECTIVE, (MPI_Comm)comm,
                                count ? PEER_OF_COLLECTIVE : PEER_OF_UNKNOWN,
                                count ? (int)count->entered : 0));
}

#ifdef OPEN_MPI
static int query_nothing(void *state, MPI_Status *status)
{
    (void)state;
    *status = (MPI_Status){0};
    return MPI_SUCCESS;
}

static int free_nothing(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel_nothing(void *state, int complete)
{
    (void)state, (void)complete;
    return MPI_SUCCESS;
}

/* MPI_Waitall changes no handle until all requests are complete. Open MPI's handle is the request's
 * address, but the layout is its own affair, so a request of ours shows which word tells. */
void awaiting_start(void)
{
    enum { WORDS = 20 };
    uintptr_t before[WORDS];
    uintptr_t after[WORDS];
    MPI_Request request;
    if (pmpi.Grequest_start(query_nothing, free_nothing, cancel_nothing, NULL, &request) !=
        MPI_SUCCESS)
        return;
    bool read = memory_copy(before, (uintptr_t)request, sizeof before);
    pmpi.Grequest_complete(request);
    read = read && memory_copy(after, (uintptr_t)request, sizeof after);
    pmpi.Request_free(&request);
    size_t offset = 0;
    int found = 0;
    for (size_t i = 0; read && i < WORDS; i++) {
        if (before[i] == 0 && after[i] == 1) {
            offset = i * sizeof *before;
            found++;
        }
    }
    completion_offset = found == 1 ? offset : 0;
}
#else
void awaiting_start(void)
{
}
#endif

static void put_unknown(struct bytes *out)
{
    WORDS_PUT_NUMBERS(out, ITEM_WAIT, WAIT_FOR_UNKNOWN, 0, -1, -1);
}

static void put_wait(struct bytes *out, enum wait_object kind, int64_t comm, int peer, int64_t tag)
{
    int64_t id;
    if (live_comm_translate(comm, &id, &peer))
        WORDS_PUT_NUMBERS(out, ITEM_WAIT, kind, id, peer, tag);
    else
        put_unknown(out);
}

/* `entered` is the low half of the count as it was when the collective began. */
static void put_collective_wait(struct bytes *out, int64_t comm, const uint32_t *entered)
{
    const struct collective_count *count = collective_count_of(comm);
    int64_t latest = count ? count->entered : 0;
    put_wait(out, WAIT_FOR_COLLECTIVE, comm, -1,
             latest - 1 - (entered ? (uint32_t)latest - *entered : 0));
}

/* False for an operation on MPI_PROC_NULL. */
static bool put_envelope(struct bytes *out, struct envelope envelope)
{
    enum envelope_kind kind = envelope_kind(envelope);
    int peer = envelope_peer(envelope);
    int tag = envelope_tag(envelope);
    if (kind == ENVELOPE_SEND || kind == ENVELOPE_RECEIVE)
        put_wait(out, kind == ENVELOPE_SEND ? WAIT_FOR_SEND : WAIT_FOR_RECEIVE, envelope.comm, peer,
                 tag);
    else if (kind == ENVELOPE_ANY || peer == PEER_OF_UNKNOWN)
        put_unknown(out);
    else if (peer == PEER_OF_COLLECTIVE)
        put_collective_wait(out, envelope.comm, &(uint32_t){(uint32_t)tag});
    else
        return false;
    return true;
}

/* Between two polls the program may have freed the array. 0 if the handle cannot be had. */
static int64_t request_at(const struct awaited *awaited, int index)
{
#ifdef OPEN_MPI
    if (awaited->in_fortran) {
        MPI_Fint handle = -1;
        memory_copy(&handle, (uintptr_t)((const MPI_Fint *)awaited->requests + index),
                    sizeof handle);
        if (handle == 0)
            return HANDLE(pmpi.request_null);
        return handle > 0 && handle < FORTRAN_REQUESTS ? fortran_requests[handle] : 0;
    }
#endif
    MPI_Request request = 0;
    memory_copy(&request, (uintptr_t)((const MPI_Request *)awaited->requests + index),
                sizeof(MPI_Request));
    return HANDLE(request);
}

static bool is_complete(int64_t request)
{
    uintptr_t word = 0;
    if (request && request == always_complete_request)
        return true;
    return completion_offset &&
           memory_copy(&word, (uintptr_t)request + completion_offset, sizeof word) && word == 1;
}

static void put_requests(struct bytes *out, enum awaited_kind kind, const struct awaited *awaited)
{
    int index = 0;
    for (int waits = 0;
         index < awaited->request_count && index < MOST_REQUESTS && waits < MOST_WAITS; index++) {
        int64_t request = request_at(awaited, index);
        struct posted posted;
        if (request == HANDLE(pmpi.request_null) || is_complete(request))
            continue;
        bool known = request && posted_find(request, &posted);
        waits += put_envelope(out, known ? posted.envelope : (struct envelope){0});
    }
    if (index < awaited->request_count)
        put_unknown(out);
    if (awaited->request_count > 1 && (kind == AWAITS_ANY_REQUEST || !completion_offset))
        WORDS_PUT_NUMBERS(out, ITEM_NEEDS, kind == AWAITS_ANY_REQUEST ? NEEDS_ANY : NEEDS_SOME);
}

void awaiting_describe(enum awaited_kind kind, const struct awaited *awaited, struct bytes *out)
{
    MPI_Comm comm = (MPI_Comm)awaited->comm;
    if (kind == AWAITS_RECEIVE || kind == AWAITS_EXCHANGE)
        put_envelope(out, receive_envelope(comm, awaited->source, awaited->receive_tag));
    if (kind == AWAITS_SEND || kind == AWAITS_EXCHANGE)
        put_envelope(out, send_envelope(comm, awaited->dest, awaited->send_tag));
    if (kind == AWAITS_EXCHANGE)
        WORDS_PUT_NUMBERS(out, ITEM_NEEDS, NEEDS_SOME);
    else if (kind == AWAITS_COLLECTIVE)
        put_collective_wait(out, awaited->comm, NULL);
    else if (kind == AWAITS_ALL_REQUESTS || kind == AWAITS_ANY_REQUEST)
        put_requests(out, kind, awaited);
    else if (kind == AWAITS_FINALIZE)
        WORDS_PUT_NUMBERS(out, ITEM_WAIT, WAIT_FOR_FINALIZE, 0, -1, -1);
}
