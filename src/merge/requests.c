#include "merge/requests.h"

/* How far from each end of a queue a variable is looked for. */
enum { SEARCH_DEPTH = 2048 };

struct handle_key {
    int64_t handle, message;
};

static int32_t find_queue(const struct requests *requests, int64_t handle, bool message)
{
    struct handle_key key = {handle, message};
    return dictionary_find(&requests->handles, &key, sizeof key);
}

static int32_t add_queue(struct requests *requests, int64_t handle, bool message)
{
    struct handle_key key = {handle, message};
    if (!ARRAY_PUSH(&requests->queues, (struct request_queue){-1, -1}))
        return -1;
    int32_t id = dictionary_add(&requests->handles, &key, sizeof key);
    requests->queues.count -= id < 0;
    return id;
}

static bool enqueue(struct requests *requests, int32_t index, int64_t handle)
{
    struct request *request = &requests->all.at[index];
    bool message = request->use == USE_MESSAGE;
    request->queue = find_queue(requests, handle, message);
    if (request->queue < 0 && (request->queue = add_queue(requests, handle, message)) < 0)
        return false;
    struct request_queue *queue = &requests->queues.at[request->queue];
    request->older = queue->newest;
    request->newer = -1;
    *(queue->newest < 0 ? &queue->oldest : &requests->all.at[queue->newest].newer) = index;
    queue->newest = index;
    return true;
}

static void dequeue(struct requests *requests, int32_t index)
{
    struct request *all = requests->all.at;
    const struct request *request = &all[index];
    struct request_queue *queue = &requests->queues.at[request->queue];
    *(request->older < 0 ? &queue->oldest : &all[request->older].newer) = request->newer;
    *(request->newer < 0 ? &queue->newest : &all[request->newer].older) = request->older;
}

int32_t requests_add(struct requests *requests, int64_t handle, int64_t place, int64_t posted,
                     enum request_use use)
{
    int32_t index = requests->unused.count ? requests->unused.at[--requests->unused.count]
                                           : (int32_t)requests->all.count;
    if (!ARRAY_REACH(&requests->all, index))
        return -1;
    struct request *request = &requests->all.at[index];
    request->place = place;
    request->posted = posted;
    request->use = use;
    request->operation_count = 0;
    return enqueue(requests, index, handle) ? index : -1;
}

void requests_move(struct requests *requests, int32_t index, int64_t handle)
{
    dequeue(requests, index);
    enqueue(requests, index, handle);
}

/* The newest that was put in this variable, else the oldest. Programs complete an array from one
 * end or the other, so both ends are searched. */
int32_t requests_find(const struct requests *requests, int64_t handle, bool message, int64_t place,
                      int64_t call_start)
{
    int32_t id = find_queue(requests, handle, message);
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
    dequeue(requests, index);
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
