#include "lifecycle/launch.h"

#include "core/hash.h"
#include "merge/spool_reader.h"

enum { MAX_JOB_VARIABLES = 5 };

struct launcher {
    const char *rank, *size;
    const char *job[MAX_JOB_VARIABLES]; /* equal on all hosts; the first is its own */
    const char *local_size;             /* for one whose variables do not tell launches apart */
};

/* Where the ancestors do not tell which is the innermost, the first counts. */
enum { TORCHRUN, OPEN_MPI_RUN, PMI, SLURM_STEP, SLURM, LAUNCHERS };
static const struct launcher launchers[LAUNCHERS] = {
    [TORCHRUN] = {"RANK",
                  "WORLD_SIZE",
                  {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT", "SLURM_JOB_ID"},
                  NULL},
    [OPEN_MPI_RUN] = {"OMPI_COMM_WORLD_RANK",
                      "OMPI_COMM_WORLD_SIZE",
                      {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports", "SLURM_JOB_ID"},
                      NULL},
    [PMI] = {"PMI_RANK",
             "PMI_SIZE",
             {"PMI_JOBID", "PALS_APID", "FLUX_JOB_ID", "PBS_JOBID", "SLURM_JOB_ID"},
             "MPI_LOCALNRANKS"},
    [SLURM_STEP] = {"SLURM_PROCID",
                    "SLURM_STEP_NUM_TASKS",
                    {"SLURM_STEP_ID", "SLURM_STEPID", "SLURM_JOB_ID", "SLURM_RESTART_COUNT"},
                    NULL},
    [SLURM] = {"SLURM_PROCID",
               "SLURM_NTASKS",
               {"SLURM_STEP_ID", "SLURM_STEPID", "SLURM_JOB_ID", "SLURM_RESTART_COUNT"},
               NULL},
};

static const char *text_of(const char *variable)
{
    const char *value = variable ? getenv(variable) : NULL;
    return value ? value : "";
}

/* -1 unless it is a number that a rank or a size can be. */
static int number_of(const char *variable)
{
    const char *text = text_of(variable);
    char *end;
    long long number = strtoll(text, &end, 10);
    return end > text && !*end && number >= 0 && number <= SPOOL_MAX_RANKS ? (int)number : -1;
}

/* Whether a process that started with that environment had our value. */
static bool agrees(const struct bytes *environment, const char *variable)
{
    size_t length = variable ? strlen(variable) : 0;
    for (size_t at = 0; length && at < environment->count;) {
        const char *entry = (const char *)environment->at + at;
        if (strncmp(entry, variable, length) == 0 && entry[length] == '=')
            return strcmp(entry + length + 1, text_of(variable)) == 0;
        at += strlen(entry) + 1;
    }
    return !*text_of(variable);
}

static size_t task_of(const struct launcher *launcher, const struct ancestors *ancestors)
{
    struct bytes environment = {0};
    size_t task = 0;
    for (bool same = true; same && task + 1 < ancestors->count; task += same) {
        process_read(ancestors->at[task + 1].pid, "environ", &environment);
        same = agrees(&environment, launcher->rank) && agrees(&environment, launcher->size) &&
               agrees(&environment, launcher->job[0]);
    }
    ARRAY_FREE(&environment);
    return task;
}

static struct launch read_launch(const struct launcher *launcher, const struct ancestors *ancestors)
{
    struct launch launch = {.rank = number_of(launcher->rank), .ranks = number_of(launcher->size)};
    if (launch.rank < 0 || launch.rank >= launch.ranks)
        return (struct launch){.rank = -1};
    launch.variable = launcher->rank;
    launch.task = task_of(launcher, ancestors);
    launch.job = hash_mix(hash_bytes(launcher->rank, strlen(launcher->rank)), launch.ranks);
    for (size_t i = 0; i < MAX_JOB_VARIABLES; i++) {
        const char *value = text_of(launcher->job[i]);
        launch.job = hash_mix(launch.job, hash_bytes(value, strlen(value)));
    }
    if (number_of(launcher->local_size) == launch.ranks && launch.task + 1 < ancestors->count) {
        const struct ancestor *parent = &ancestors->at[launch.task + 1];
        launch.job = hash_mix(hash_mix(launch.job, (uint64_t)parent->pid), parent->ticks);
    }
    return launch;
}

/* Slurm gives a batch script SLURM_PROCID=0 and the job's SLURM_NTASKS, but no step. The shell of
 * salloc has a step with a reserved number. */
static struct launch unless_script(struct launch launch)
{
    const char *step = *text_of("SLURM_STEP_ID") ? "SLURM_STEP_ID" : "SLURM_STEPID";
    if (launch.rank != 0 || number_of(step) >= 0)
        return launch;
    if (*text_of(step) || *text_of("SLURM_JOB_NODELIST") ||
        strcmp(text_of("ENVIRONMENT"), "BATCH") == 0)
        return (struct launch){.rank = -1};
    launch.may_be_script = !*text_of("SLURM_STEP_NUM_TASKS");
    return launch;
}

struct launch launch_find(const struct ancestors *ancestors)
{
    struct launch innermost = {.rank = -1};
    size_t chosen = LAUNCHERS;
    for (size_t i = 0; i < LAUNCHERS; i++) {
        struct launch launch = read_launch(&launchers[i], ancestors);
        if (i >= SLURM_STEP)
            launch = unless_script(launch);
        /* srun sets PMI's variables too, and its own say more. */
        bool is_same = chosen == PMI && launch.task == innermost.task &&
                       launch.rank == innermost.rank && launch.ranks == innermost.ranks;
        if (launch.ranks && (!innermost.ranks || launch.task < innermost.task || is_same)) {
            innermost = launch;
            chosen = i;
        }
    }
    return innermost;
}
