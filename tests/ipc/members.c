#include "members.h"

#include "core/failure.h"

#include <pthread.h>
#include <string.h>

enum { MAX_SENDING = 8 };

struct message {
    int to;
    enum link_tag tag;
    const void *data;
    size_t size;
};

static struct {
    struct members *members;
    pthread_mutex_t lock;
    struct member {
        pthread_t thread;
        pthread_cond_t woken;
        int sending;
        struct message sends[MAX_SENDING];
    } at[MAX_MEMBERS];
} run = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local int self;

static void link_send(int to, enum link_tag tag, const void *data, size_t size)
{
    pthread_mutex_lock(&run.lock);
    struct member *own = &run.at[self];
    if (own->sending == MAX_SENDING || to < 0 || to >= run.members->count)
        abort();
    own->sends[own->sending++] = (struct message){to, tag, data, size};
    pthread_cond_signal(&run.at[to].woken);
    pthread_mutex_unlock(&run.lock);
}

static void link_settle(void)
{
    pthread_mutex_lock(&run.lock);
    while (run.at[self].sending)
        pthread_cond_wait(&run.at[self].woken, &run.lock);
    pthread_mutex_unlock(&run.lock);
}

static struct message *message_of(struct member *sender, enum link_tag tag)
{
    for (int i = 0; i < sender->sending; i++)
        if (sender->sends[i].to == self && sender->sends[i].tag == tag)
            return &sender->sends[i];
    return NULL;
}

static void link_receive(int from, enum link_tag tag, struct bytes *into)
{
    struct members *members = run.members;
    struct member *sender = &run.at[from];
    struct message *message;
    pthread_mutex_lock(&run.lock);
    while (!(message = message_of(sender, tag)))
        pthread_cond_wait(&run.at[self].woken, &run.lock);
    into->count = 0;
    bytes_append(into, message->data, message->size);
    members->taken[self] += message->size;
    if (message->size > members->largest_message)
        members->largest_message = message->size;
    sender->sending--;
    memmove(message, message + 1,
            (size_t)(sender->sends + sender->sending - message) * sizeof *message);
    pthread_cond_signal(&sender->woken);
    pthread_mutex_unlock(&run.lock);
    if (++members->messages[self] == members->failing_at && self == members->failing)
        failure_set("a planted failure");
}

static void *be_member(void *member)
{
    self = (int)((struct member *)member - run.at);
    struct link link = {self, run.members->count, link_send, link_settle, link_receive, NULL};
    run.members->work(&link, run.members->context);
    run.members->failed[self] = failure() != NULL;
    failure_clear();
    return NULL;
}

void members_run(struct members *members)
{
    run.members = members;
    for (int i = 0; i < members->count; i++)
        pthread_cond_init(&run.at[i].woken, NULL);
    for (int i = 0; i < members->count; i++)
        if (pthread_create(&run.at[i].thread, NULL, be_member, &run.at[i]) != 0)
            abort();
    for (int i = 0; i < members->count; i++)
        pthread_join(run.at[i].thread, NULL);
    for (int i = 0; i < members->count; i++)
        pthread_cond_destroy(&run.at[i].woken);
}
