#include "core/switches.h"

#include "core/array.h"
#include "core/failure.h"
#include "core/journal.h"

#include <errno.h>
#include <pthread.h>
#include <strings.h>

atomic_uint switched_on = ALL_PARTS, switched_warm;

static struct {
    pthread_mutex_t lock;
    bool begun;
    atomic_bool ended, were_on;
    unsigned asked_for, decided;
    int listeners;
    void (*follow[2 * PART_COUNT])(void);
    void (*_Atomic prepare)(unsigned parts);
} switches = {.lock = PTHREAD_MUTEX_INITIALIZER, .asked_for = ALL_PARTS};

const char *part_name(int number)
{
#define P(name) #name,
    static const char *const names[] = {PARTS(P)};
#undef P
    return names[number];
}

static bool is_part(const char *word, size_t length, const char *name)
{
    for (size_t i = 0; i < length; i++)
        if ((word[i] != '-' || name[i] != '_') && strncasecmp(word + i, name + i, 1) != 0)
            return false;
    return !name[length];
}

int parts_parse(const char *names)
{
    int parts = 0;
    for (size_t length; *(names += strspn(names, ", ")); names += length) {
        length = strcspn(names, ", ");
        int found = is_part(names, length, "all") ? ALL_PARTS : 0;
        for (int number = 0; number < PART_COUNT; number++)
            found |= is_part(names, length, part_name(number)) << number;
        if (!found) {
#define P(name) "|" #name
            failure_set("\"%.*s\" is not all" PARTS(P), length < 100 ? (int)length : 100, names);
#undef P
            return -1;
        }
        parts |= found;
    }
    return parts;
}

static void record(int64_t time, unsigned on, const char *by)
{
    struct switched_record change = {time, on, journal_text(by), switches.asked_for};
    switches.were_on = switches.were_on || on;
    struct lane *lane = journal_lock();
    if (!put_switched(lane, change))
        lane_lose(lane, TABLE_windows);
    journal_unlock();
}

static void tell_listeners(void)
{
    for (int i = 0; i < switches.listeners; i++)
        switches.follow[i]();
}

void switches_expect(unsigned on)
{
    pthread_mutex_lock(&switches.lock);
    if (!switches.begun)
        switched_on = (switched_on & switches.decided) | (on & ~switches.decided);
    pthread_mutex_unlock(&switches.lock);
}

void switches_begin(unsigned asked_for, unsigned on)
{
    pthread_mutex_lock(&switches.lock);
    switches.begun = true;
    switches.asked_for = asked_for;
    switched_on = asked_for & ((switched_on & switches.decided) | (on & ~switches.decided));
    switched_warm &= asked_for;
    record(spool_header()->started.counter, switched_on, "start");
    tell_listeners();
    pthread_mutex_unlock(&switches.lock);
}

unsigned switches_asked_for(void)
{
    return switches.asked_for;
}

/* A window opens before its recorders hear of it and closes after, so it holds what they record. */
static void change(unsigned on, unsigned warm, const char *by)
{
    unsigned before = switched_on;
    if (on == before && warm == switched_warm)
        return;
    unsigned rising = (on | warm) & ~(before | switched_warm);
    if (rising && switches.prepare)
        switches.prepare(rising);
    if (switches.begun && on & ~before)
        record(clock_now(), on, by);
    switched_warm |= warm;
    switched_on = on;
    switched_warm = warm;
    tell_listeners();
    if (switches.begun && before & ~on)
        record(clock_now(), on, by);
}

/* The child of a fork has ended its switches, and may have inherited the lock held. */
void switches_set(unsigned parts, enum switch_position position, const char *by)
{
    if (switches.ended)
        return;
    int saved_errno = errno;
    pthread_mutex_lock(&switches.lock);
    parts &= switches.asked_for;
    switches.decided |= parts;
    change((switched_on & ~parts) | (position == SWITCH_ON ? parts : 0),
           (switched_warm & ~parts) | (position == SWITCH_WARM ? parts : 0), by);
    pthread_mutex_unlock(&switches.lock);
    errno = saved_errno;
}

void switches_withdraw(unsigned parts, const char *by)
{
    pthread_mutex_lock(&switches.lock);
    switches.asked_for &= ~parts;
    change(switched_on & ~parts, switched_warm & ~parts, by);
    pthread_mutex_unlock(&switches.lock);
}

bool switches_were_on(void)
{
    return switches.were_on;
}

void switches_end(void)
{
    switches.ended = true;
}

void switches_listen(void (*follow)(void))
{
    pthread_mutex_lock(&switches.lock);
    if (switches.listeners < (int)COUNT_OF(switches.follow))
        switches.follow[switches.listeners++] = follow;
    follow();
    pthread_mutex_unlock(&switches.lock);
}

void switches_prepare_with(void (*prepare)(unsigned parts))
{
    switches.prepare = prepare;
}
