#include "merge/gathering.h"

#include "core/failure.h"
#include "merge/tree.h"

#include <string.h>

/* The bytes follow. */
struct parcel {
    uint64_t gathering, size;
};

static void wrap(struct gathering *gatherings, size_t which, struct bytes *message)
{
    struct bytes *given = &gatherings[which].given;
    if (given->count &&
        bytes_append(message, &(struct parcel){which, given->count}, sizeof(struct parcel)))
        bytes_append(message, given->at, given->count);
    ARRAY_FREE(given);
}

static void unwrap(const struct bytes *message, struct gathering *gatherings)
{
    struct parcel parcel;
    for (size_t at = 0; at < message->count; at += sizeof parcel + parcel.size) {
        memcpy(&parcel, message->at + at, sizeof parcel);
        struct gathering *gathering = &gatherings[parcel.gathering];
        bytes_append(gathering->leads ? &gathering->taken : &gathering->given,
                     message->at + at + sizeof parcel, parcel.size);
    }
}

/* Each run is a binomial tree under its leader: a member passes on all that it has at the step that
 * is the lowest bit of its distance. Every member sends at every step, so that none has to know
 * where its run ends. */
void gather(const struct link *link, struct gathering *gatherings, size_t count)
{
    int64_t leading[TREE_MAX_VALUES];
    int64_t leaders[TREE_MAX_VALUES];
    for (size_t i = 0; i < count; i++)
        leading[i] = gatherings[i].leads ? link->member : -1;
    tree_scan(link, TREE_MAX, leading, count, leaders, NULL);

    struct bytes out = {0};
    struct bytes in = {0};
    for (int64_t step = 1; step < link->members; step *= 2) {
        out.count = in.count = 0;
        for (size_t i = 0; i < count; i++)
            if (leaders[i] >= 0 && (link->member - leaders[i]) % (2 * step) == step)
                wrap(gatherings, i, &out);
        if (link->member >= step)
            link->send((int)(link->member - step), TAG_ROWS, out.at, failure() ? 0 : out.count);
        if (link->member + step < link->members)
            link->receive((int)(link->member + step), TAG_ROWS, &in);
        link->settle();
        unwrap(&in, gatherings);
    }
    ARRAY_FREE(&out);
    ARRAY_FREE(&in);
}
