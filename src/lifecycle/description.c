#include "lifecycle/description.h"

#include "core/files.h"
#include "core/journal.h"
#include "core/pairs.h"
#include "core/text.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

static struct process_record process;

/* A trace has \xNN for what is not UTF-8, which only within $'...' reads back as that byte. */
static bool append_argument(struct bytes *line, const char *argument)
{
    struct bytes clean = {0};
    size_t size = strlen(argument);
    bool is_text = text_append_clean(&clean, argument, size, TEXT_FOR_TRACE) && clean.count == size;
    ARRAY_FREE(&clean);
    if (is_text)
        return text_append_quoted(line, argument);
    bool stored = bytes_append(line, "$'", 2);
    for (; *argument && stored; argument++)
        stored = (!strchr("\\'", *argument) || ARRAY_PUSH(line, '\\')) &&
                 ARRAY_PUSH(line, (uint8_t)*argument);
    return stored && ARRAY_PUSH(line, '\'');
}

static uint32_t command_line(void)
{
    struct bytes file = {0};
    struct bytes line = {0};
    const char *arguments = process_read(getpid(), "cmdline", &file);
    bool stored = true;
    for (size_t at = 0; at < file.count && stored; at += strlen(arguments + at) + 1)
        stored = (at == 0 || ARRAY_PUSH(&line, ' ')) && append_argument(&line, arguments + at);
    uint32_t text = stored ? journal_bytes(line.at, line.count) : 0;
    ARRAY_FREE(&file);
    ARRAY_FREE(&line);
    return text;
}

static uint32_t process_name(void)
{
    struct bytes file = {0};
    const char *name = process_read(getpid(), "comm", &file);
    uint32_t text = journal_bytes(name, file.count ? file.count - 1 : 0); /* less the newline */
    ARRAY_FREE(&file);
    return text;
}

static void store_pair(const char *key, const char *value)
{
    struct metadata_record pair = {journal_text(key), journal_text(value)};
    struct lane *lane = journal_lock();
    if (!put_metadata(lane, pair))
        lane_lose(lane, TABLE_metadata);
    journal_unlock();
}

/* The only variables of the environment that are kept. */
static void store_batch_job(void)
{
    static const char *const variables[] = {
        "SLURM_JOB_ID",        "SLURM_JOB_NODELIST", "SLURM_JOB_NAME",
        "SLURM_CLUSTER_NAME",  "SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID",
        "SLURM_RESTART_COUNT", "PBS_JOBID",          "LSB_JOBID"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value && *value)
            store_pair(variables[i], value);
    }
}

static void store_process(void)
{
    put_process(journal_lock(), process);
    journal_unlock();
}

/* A preloaded library, such as libfaketime, can give each process a clock of its own. */
static bool counter_may_be_faked(void)
{
    Dl_info place;
    return !clock_is_tsc() &&
           !(dladdr((void *)clock_gettime, &place) && strstr(place.dli_fname, "/libc."));
}

/* A kernel has one counter of each kind until it reboots. A time namespace shifts it. */
static uint64_t counter_id(void)
{
    struct bytes file = {0};
    const char *boot = proc_read("/proc/sys/kernel/random/boot_id", &file);
    uint64_t id = 0;
    if (*boot && !counter_may_be_faked()) {
        id = hash_mix(hash_bytes(boot, file.count), clock_is_tsc());
        const char *offsets = process_read(getpid(), "timens_offsets", &file);
        id = hash_mix(id, hash_bytes(offsets, file.count));
        const char *test = getenv("RANKTRACE_TEST_COUNTER");
        id = test ? hash_mix(id, hash_bytes(test, strlen(test))) : id;
    }
    ARRAY_FREE(&file);
    return id;
}

void describe_process(const struct options *options, const struct role *role)
{
    spool_header()->unlinked =
        (struct spool_unlinked){.counter_id = counter_id(),
                                .process_started_ns = role->process_started_ns,
                                .task_started_ns = role->task_started_ns,
                                .is_helper = role->is_helper,
                                .applies = true};
    char host[HOST_NAME_MAX + 1] = "";
    char program[PATH_MAX];
    gethostname(host, sizeof host - 1);
    path_of_program(program);
    process = (struct process_record){.host = journal_text(host),
                                      .pid = getpid(),
                                      .program = journal_text(program),
                                      .name = process_name(),
                                      .command = command_line(),
                                      .launcher_rank = role->launch.rank + 1};
    store_process();
    store_batch_job();
    pairs_read(options->meta, store_pair);
}

void describe_mpi_library(const char *version)
{
    process.mpi_library = journal_text(version);
    store_process();
}
