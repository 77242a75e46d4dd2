#include "merge/requests.h"

/* How far from each end of a queue a variable is looked for. */
enum { SEARCH_DEPTH = 2048 };

struct handle_key {
    int64_t handle, message;
};

int32_t requests_add(struct requests *requests, int64_t handle, struct request request)
{
    if (!ARRAY_RESERVE(&requests->queues, requests->queues.count + 1))
        return -1;
    struct handle_key key = {handle, request.use == USE_MESSAGE};
    request.queue = dictionary_add(&requests->handles, &key, sizeof key);
    if (request.queue < 0)
        return -1;
    if ((size_t)request.queue == requests->queues.count)
        requests->queues.at[requests->queues.count++] = (struct request_queue){-1, -1};
    int32_t index = requests->unused.count ? requests->unused.at[--requests->unused.count]
                                           : (int32_t)requests->all.count;
    if (!ARRAY_REACH(&requests->all, index))
        return -1;

    struct request_queue *queue = &requests->queues.at[request.queue];
    request.older = queue->newest;
    request.newer = -1;
    requests->all.at[index] = request;
    *(queue->newest < 0 ? &queue->oldest : &requests->all.at[queue->newest].newer) = index;
    queue->newest = index;
    return index;
}

/* The newest that was put in this variable, else the oldest. Programs complete an array from one
 * end or the other, so both ends are searched. */
int32_t requests_find(const struct requests *requests, int64_t handle, bool message, int64_t place,
                      int64_t call_start)
{
    struct handle_key key = {handle, message};
    int32_t id = dictionary_find(&requests->handles, &key, sizeof key);
    if (id < 0)
        return -1;
    const struct request *all = requests->all.at;
    struct request_queue ends = requests->queues.at[id];
    if (ends.oldest == ends.newest)
        return ends.oldest;
    for (int step = 0; step < SEARCH_DEPTH && ends.oldest >= 0; step++) {
        int32_t candidates[] = {ends.newest, ends.oldest};
        for (size_t i = 0; i < COUNT_OF(candidates); i++)
            if (all[candidates[i]].place == place && all[candidates[i]].posted <= call_start)
                return candidates[i];
        ends = (struct request_queue){all[ends.oldest].newer, all[ends.newest].older};
    }
    return requests->queues.at[id].oldest;
}

void requests_remove(struct requests *requests, int32_t index)
{
    struct request *all = requests->all.at;
    const struct request *request = &all[index];
    struct request_queue *queue = &requests->queues.at[request->queue];
    *(request->older < 0 ? &queue->oldest : &all[request->older].newer) = request->newer;
    *(request->newer < 0 ? &queue->newest : &all[request->newer].older) = request->older;
    (void)ARRAY_PUSH(&requests->unused, index);
}

void requests_keep(struct requests *requests, bool (*wanted)(struct request *request))
{
    for (size_t queue = 0; queue < requests->queues.count; queue++) {
        for (int32_t index = requests->queues.at[queue].oldest; index >= 0;) {
            int32_t newer = requests->all.at[index].newer;
            if (!wanted(&requests->all.at[index]))
                requests_remove(requests, index);
            index = newer;
        }
    }
}

void requests_free(struct requests *requests)
{
    ARRAY_FREE(&requests->all);
    ARRAY_FREE(&requests->unused);
    ARRAY_FREE(&requests->queues);
    dictionary_free(&requests->handles);
    dictionary_free(&requests->series);
    ARRAY_FREE(&requests->series_counts);
}
