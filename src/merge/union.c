#include "merge/union.h"

#include "core/failure.h"

#include <string.h>

struct key_header {
    int64_t holders;
    uint64_t size;
};

static void serialize(const struct dictionary *keys, const struct longs *holders, struct bytes *out)
{
    out->count = 0;
    for (int32_t id = 0; id < dictionary_count(keys) && !failure(); id++) {
        struct key_header header = {holders ? holders->at[id] : 1, dictionary_key_size(keys, id)};
        bytes_append(out, &header, sizeof header);
        bytes_append(out, dictionary_key(keys, id), header.size);
    }
    if (failure())
        out->count = 0;
}

static void absorb(struct dictionary_union *joined, struct bytes *message, struct ids *became)
{
    for (size_t at = 0; at < message->count && !failure();) {
        struct key_header header;
        memcpy(&header, message->at + at, sizeof header);
        uint8_t *key = message->at + at + sizeof header;
        at += sizeof header + header.size;

        int32_t parent = -1;
        if (joined->has_parents)
            memcpy(&parent, key, sizeof parent);
        if (parent >= 0 && (size_t)parent < became->count)
            memcpy(key, &became->at[parent], sizeof parent);
        int32_t id = dictionary_add(&joined->keys, key, header.size);
        if (id >= 0 && ARRAY_PUSH(became, id) && ARRAY_REACH(&joined->holders, id))
            joined->holders.at[id] += header.holders;
    }
}

void union_gather(const struct link *link, struct dictionary_union *joined,
                  const struct dictionary *own)
{
    struct tree tree = tree_of(link->member, link->members);
    struct bytes message = {0};
    serialize(own, NULL, &message);
    absorb(joined, &message, &joined->own);
    for (int i = 0; i < tree.child_count; i++) {
        link->receive(tree.children[i], TAG_UP, &message);
        absorb(joined, &message, &joined->children[i]);
    }
    if (tree.parent >= 0) {
        serialize(&joined->keys, &joined->holders, &message);
        tree_send(link, tree.parent, TAG_UP, message.at, message.count);
    }
    ARRAY_FREE(&message);
}

/* After a failure anywhere `to` may be short. The members then agree to give up. */
static void renumber(struct ids *ids, const int32_t *to, size_t count)
{
    for (size_t i = 0; i < ids->count; i++)
        ids->at[i] = (size_t)ids->at[i] < count ? to[ids->at[i]] : 0;
}

void union_scatter(const struct link *link, struct dictionary_union *joined,
                   const struct ids *renamed, struct ids *result)
{
    struct tree tree = tree_of(link->member, link->members);
    struct bytes message = {0};
    struct ids received;
    if (tree.parent >= 0) {
        link->receive(tree.parent, TAG_DOWN, &message);
        received = (struct ids){(int32_t *)message.at, message.count / sizeof(int32_t), 0};
        renamed = &received;
    }
    for (int i = tree.child_count; i-- > 0;) {
        struct ids *child = &joined->children[i];
        if (renamed)
            renumber(child, renamed->at, renamed->count);
        tree_send(link, tree.children[i], TAG_DOWN, child->at, child->count * sizeof(int32_t));
    }
    if (renamed)
        renumber(&joined->own, renamed->at, renamed->count);
    *result = joined->own;
    joined->own = (struct ids){0};
    ARRAY_FREE(&message);
}

void union_free(struct dictionary_union *joined)
{
    dictionary_free(&joined->keys);
    ARRAY_FREE(&joined->holders);
    ARRAY_FREE(&joined->own);
    for (size_t i = 0; i < TREE_MAX_CHILDREN; i++)
        ARRAY_FREE(&joined->children[i]);
}
