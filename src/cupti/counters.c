#include "cupti/counters.h"

#include "core/clock.h"
#include "core/failure.h"
#include "core/journal.h"
#include "core/notes.h"
#include "core/switches.h"
#include "cupti/activities.h"
#include "cupti/api_calls.h"
#include "cupti/gpu_claim.h"
#include "cupti/graphs.h"
#include "cupti/launch_filter.h"
#include "cupti/pm_sampler.h"
#include "cupti/range_profiler.h"
#include "cupti/replay_guard.h"

#include <pthread.h>
#include <stdatomic.h>

#define PATIENCE_NS INT64_C(5000000000)

enum { MAX_GPUS = 64, SHORTEST_INTERVAL_NS = 10000, LONGEST_INTERVAL_NS = 100000000 };

struct counted_gpu {
    bool considered, counting;
    struct metric_set *set;
    struct pm_sampler *sampler;
    struct range_profiler *profiler;
    CUcontext context; /* the profiler's */
};

bool counters_in_use;

static struct {
    const struct options *options;
    enum counter_mode mode;
    atomic_bool on, saw_a_launch;
    atomic_uint generation; /* a new one makes every context unfamiliar */
    pthread_mutex_t lock;   /* for what follows; a counted launch holds it throughout */
    struct launch_filter filter;
    bool chose_a_launch, declined_a_gpu;
    struct counted_gpu gpus[MAX_GPUS];
} counters = {.lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP};

/* CUPTI may deliver a kernel's record during a counted launch, so this has its own lock. */
static struct {
    pthread_mutex_t lock;
    struct dictionary correlations;
} replayed = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local struct {
    uint32_t depth, context, generation; /* the id + 1 of the context that `gpu` is for */
    struct counted_gpu *gpu;
    bool guarded, counting;
    int64_t began;
} thread;

/* False while they are off. The holder may be in a kernel that never ends. */
static bool lock(void)
{
    if (!counters.on)
        return false;
    struct timespec deadline = clock_deadline(PATIENCE_NS);
    if (pthread_mutex_timedlock(&counters.lock, &deadline) != 0) {
        note("some counters may be missing: CUPTI was busy when they were due");
        return false;
    }
    if (counters.on)
        return true;
    pthread_mutex_unlock(&counters.lock);
    return false;
}

static void unlock(void)
{
    pthread_mutex_unlock(&counters.lock);
}

static bool can_start(const struct options *options)
{
    if (options->pc_sampling != PC_SAMPLING_OFF)
        return fail("a GPU cannot count while it takes PC samples; run without "
                    "RANKTRACE_PC_SAMPLING");
    if (counters.mode == PER_KERNEL)
        return profiler_api_load() && replay_guard_load() &&
               launch_filter_open(&counters.filter, options->counted_kernels,
                                  options->counted_launches);
    if (options->counter_interval < SHORTEST_INTERVAL_NS ||
        options->counter_interval > LONGEST_INTERVAL_NS)
        return fail("RANKTRACE_COUNTER_INTERVAL must be from 10us to 100ms");
    return profiler_api_load();
}

void counters_start(const struct options *options)
{
    if (counters.on || (!*options->counters && !*options->kernel_counters))
        return;
    counters.options = options;
    counters.mode = *options->counters ? OVER_TIME : PER_KERNEL;
    counters.saw_a_launch = counters.chose_a_launch = counters.declined_a_gpu = false;
    if (!can_start(options)) {
        note_failure("no counters are recorded");
        return;
    }
    if (*options->counters && *options->kernel_counters)
        note("no counters per kernel are recorded: a GPU cannot count them while it samples over "
             "time; run without RANKTRACE_COUNTERS");
    pthread_mutex_lock(&replayed.lock);
    dictionary_free(&replayed.correlations);
    pthread_mutex_unlock(&replayed.lock);
    counters.generation++;
    counters_in_use = true;
    counters.on = true;
}

/* A long job should not learn this at its end. */
static void refuse(struct counted_gpu *gpu, const char *consequence)
{
    gpu->counting = false;
    note_failure_at_once(consequence);
}

/* Every rank schedules the metrics, so that the one that speaks for the job meets their faults. */
static void take_up(struct counted_gpu *gpu, uint32_t device)
{
    const struct options *options = counters.options;
    bool over_time = counters.mode == OVER_TIME;
    int64_t began = clock_now();
    gpu->considered = true;
    gpu->set = metric_set_new(device, counters.mode,
                              over_time ? options->counters : options->kernel_counters);
    gpu->counting = gpu->set && gpu_claim(device);
    counters.declined_a_gpu |= !gpu->counting;
    if (gpu->counting && over_time)
        gpu->sampler = pm_sampler_start(gpu->set, options->counter_interval, options->gpu_buffer);
    if (failure())
        refuse(gpu, "no counters are recorded");
    if (switch_is_on(PART_gpu))
        activities_record_overhead("counter_setup", began);
}

static struct counted_gpu *gpu_of(const CUpti_CallbackData *data)
{
    if (thread.context == data->contextUid + 1 && thread.generation == counters.generation)
        return thread.gpu;
    uint32_t device;
    if (cupti.GetDeviceId(data->context, &device) != CUPTI_SUCCESS || device >= MAX_GPUS || !lock())
        return NULL;
    thread.context = data->contextUid + 1;
    thread.generation = counters.generation;
    thread.gpu = &counters.gpus[device];
    if (!thread.gpu->considered)
        take_up(thread.gpu, device);
    unlock();
    return thread.gpu;
}

static bool is_chosen(const struct counted_gpu *gpu, const CUpti_CallbackData *data)
{
    if (!lock())
        return false;
    bool elsewhere = gpu->profiler && gpu->context != data->context;
    bool chosen =
        gpu->counting && !elsewhere && launch_filter_takes(&counters.filter, data->symbolName);
    counters.chose_a_launch |= chosen;
    if (gpu->counting && elsewhere)
        note("counters per kernel cover one context on each GPU, and a rank launched kernels in "
             "another");
    unlock();
    return chosen;
}

static void lose_launch(const struct counted_gpu *gpu, enum loss_cause cause)
{
    loss_add(TABLE_gpu_kernel_counters, cause, (int64_t)gpu->set->count, thread.began, clock_now());
}

static bool begin_counting(struct counted_gpu *gpu, CUcontext context)
{
    if (!gpu->profiler && replay_guard_allows(gpu->set->passes)) {
        gpu->profiler = range_profiler_open(gpu->set, context);
        gpu->context = context;
    }
    if (gpu->profiler && gpu->context == context && replay_guard_allows(gpu->set->passes) &&
        range_profiler_begin(gpu->profiler))
        return true;
    if (failure())
        refuse(gpu, gpu->profiler ? "counters per kernel end early" : "no counters are recorded");
    return false;
}

/* Keeps the lock if the launch is counted. */
static void count_launch(struct counted_gpu *gpu, CUcontext context)
{
    thread.began = clock_now();
    bool alone = replay_guard_isolate(context);
    if (!lock())
        return;
    if (gpu->counting && !alone)
        lose_launch(gpu, LOSS_GPU_BUSY);
    thread.counting = gpu->counting && alone && begin_counting(gpu, context);
    if (!thread.counting)
        unlock();
}

/* CUPTI's own CUDA calls would break a capture, in whichever thread that is. */
static void before_work(const struct api_function *function, const CUpti_CallbackData *data,
                        bool recorded)
{
    const struct api_signature *does = &function->signature;
    bool kernel = does->role == API_LAUNCH &&
                  (does->kind == LAUNCH_kernel || does->kind == LAUNCH_cooperative_kernel);
    bool countable = counters.mode == PER_KERNEL && kernel &&
                     replay_guard_admits(data->symbolName) && !function->excluded &&
                     !strstr(function->name, "MultiDevice");
    bool wanted = recorded && switch_is_on(PART_counters);
    if (kernel && wanted && !counters.saw_a_launch)
        counters.saw_a_launch = true;
    if (!switch_is_on_or_warm(PART_counters) || !data->context || graphs_any_capture() ||
        (counters.mode == PER_KERNEL && !countable))
        return;
    struct counted_gpu *gpu = gpu_of(data);
    if (gpu && countable && wanted && is_chosen(gpu, data))
        count_launch(gpu, data->context);
}

/* Waits and events are left alone: they change nothing that a replay could undo. */
static bool is_watched(const struct api_function *function)
{
    enum api_role role = function->signature.role;
    return function->unknown ||
           (role != API_PLAIN && role != API_PROFILER && role != API_WAIT && role != API_EVENT);
}

void counters_before_call(const struct api_function *function, const CUpti_CallbackData *data,
                          bool recorded)
{
    enum api_role role = function->signature.role;
    /* The end of a call that was open at a detach has gone unheard. */
    if (api_call_depth() == 0)
        thread.depth = 0;
    if (!is_watched(function))
        return;
    if (role == API_IPC)
        replay_guard_memory_is_shared();
    if (thread.depth++ == 0 && counters.on) {
        thread.guarded = counters.mode == PER_KERNEL;
        if (thread.guarded)
            replay_guard_enter();
        if (role == API_LAUNCH || role == API_COPY || role == API_MEMSET)
            before_work(function, data, recorded);
        if (thread.guarded && switch_is_on(PART_counters) && role == API_LAUNCH &&
            function->signature.kind == LAUNCH_graph)
            note("kernels in CUDA graphs are not counted per kernel: a graph may hold one that "
                 "waits for another rank; sample over time with RANKTRACE_COUNTERS");
    }
    if (thread.counting) {
        pthread_mutex_lock(&replayed.lock);
        dictionary_add(&replayed.correlations, &data->correlationId, sizeof data->correlationId);
        pthread_mutex_unlock(&replayed.lock);
    }
}

static void store_launch(const struct metric_set *set, const char *symbol)
{
    uint32_t kernel = journal_text(symbol);
    double duration = set->values[set->duration];
    for (size_t i = 0; i < set->count; i++) {
        struct kernel_counter_record record = {set->device, kernel,
                                               duration > 0 ? (int64_t)duration : 0, set->texts[i],
                                               (union counter_value){set->values[i]}.bits};
        if (!put_kernel_counter(&this_lane, record))
            lane_lose(&this_lane, TABLE_gpu_kernel_counters);
    }
}

/* A profiler that did not stop would take the next kernel, whatever that is. */
static void end_counting(struct counted_gpu *gpu, const CUpti_CallbackData *data)
{
    if (range_profiler_end(gpu->profiler))
        store_launch(gpu->set, data->symbolName);
    else if (*(const int *)data->functionReturnValue == 0)
        lose_launch(gpu, LOSS_COUNTERS_FAILED);
    if (failure()) {
        range_profiler_close(gpu->profiler);
        gpu->profiler = NULL;
        refuse(gpu, "counters per kernel end early");
    }
    activities_record_overhead("kernel_counters", thread.began);
}

void counters_after_call(const struct api_function *function, const CUpti_CallbackData *data)
{
    if (!is_watched(function) || thread.depth == 0 || --thread.depth > 0)
        return;
    if (thread.counting) {
        end_counting(thread.gpu, data);
        unlock();
    }
    if (thread.guarded)
        replay_guard_leave();
    thread.counting = thread.guarded = false;
}

bool counters_replayed(uint32_t correlation)
{
    pthread_mutex_lock(&replayed.lock);
    bool found = dictionary_find(&replayed.correlations, &correlation, sizeof correlation) >= 0;
    pthread_mutex_unlock(&replayed.lock);
    return found;
}

void counters_collect(void)
{
    if (counters.mode != OVER_TIME || !lock())
        return;
    for (size_t i = 0; i < MAX_GPUS; i++)
        if (counters.gpus[i].sampler)
            pm_sampler_collect(counters.gpus[i].sampler);
    unlock();
}

void counters_forget(CUcontext context)
{
    if (counters.mode != PER_KERNEL || !lock())
        return;
    for (struct counted_gpu *gpu = counters.gpus; gpu < counters.gpus + MAX_GPUS; gpu++) {
        if (gpu->profiler && gpu->context == context) {
            range_profiler_close(gpu->profiler);
            gpu->profiler = NULL;
        }
    }
    failure_clear();
    unlock();
}

/* Closing a profiler would wait for work that may never end, so then it is left to the exit. */
void counters_stop(bool idle)
{
    bool locked = lock();
    counters.on = false;
    if (!locked)
        return;
    if (counters.mode == PER_KERNEL && counters.saw_a_launch && !counters.chose_a_launch &&
        !counters.declined_a_gpu)
        note("no kernel was counted: no launch outside graphs and NCCL fits "
             "RANKTRACE_COUNTED_KERNELS and RANKTRACE_COUNTED_LAUNCHES");
    for (struct counted_gpu *gpu = counters.gpus; gpu < counters.gpus + MAX_GPUS; gpu++) {
        if (gpu->sampler)
            pm_sampler_stop(gpu->sampler);
        if (gpu->profiler && !idle)
            continue;
        if (gpu->profiler)
            range_profiler_close(gpu->profiler);
        metric_set_free(gpu->set);
        failure_clear();
        *gpu = (struct counted_gpu){0};
    }
    launch_filter_close(&counters.filter);
    unlock();
}
