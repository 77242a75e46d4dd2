#include "lifecycle/unlinked.h"

#include "core/failure.h"
#include "core/notes.h"
#include "core/spool.h"
#include "core/variables.h"
#include "cupti/gpu.h"
#include "lifecycle/control.h"
#include "lifecycle/recording.h"
#include "lifecycle/recover_hint.h"
#include "lifecycle/trace_name.h"
#include "merge/announce.h"

#include <dlfcn.h>

static const struct link no_others = {.members = 1};

struct naming {
    const struct recording *recording;
    char own[PATH_MAX];
};

/* MPI_Initialized may be called at any time, and is alike in every MPI. */
static void note_unseen_mpi(void)
{
    int (*initialized)(int *) = (int (*)(int *))dlsym(RTLD_DEFAULT, "PMPI_Initialized");
    dlerror();
    int flag = 0;
    if (initialized && initialized(&flag) == 0 && flag)
        note("the program used MPI, but its calls are not in the trace: " LIBRARY_STEM
             ".so must be preloaded into every rank, as `ranktrace run` does, and be built for the "
             "program's MPI");
}

static const char *claim_name(void *context)
{
    const struct naming *naming = context;
    return trace_name_claim(naming->own, naming->recording->unlinked_output,
                            &naming->recording->role);
}

static bool write_trace(struct recording *recording)
{
    struct naming naming = {.recording = recording};
    job_check_output(recording->unlinked_output);
    return !failure() && trace_name_own(recording->unlinked_output, naming.own) &&
           recording_merge((struct merge_request){.link = &no_others,
                                                  .context = &naming,
                                                  .output = naming.own,
                                                  .settle_output = claim_name});
}

/* A process that has turned out to be a helper gives up the rank that it took. */
static void review_role(struct recording *recording)
{
    bool was_rank = role_is_rank(&recording->role);
    role_review(&recording->role);
    struct spool_header *header = spool_header();
    if (!header || !recording->role.is_helper)
        return;
    if (was_rank) {
        recording->unlinked_job.id = job_new_id();
        spool_assign(recording->unlinked_job.id, 0, 1);
    }
    header->unlinked.is_helper = true;
}

static void deliver(struct recording *recording, bool speaks)
{
    const struct role *role = &recording->role;
    struct job *job = &recording->unlinked_job;
    if (role->is_helper && job->output[0])
        trace_name_own(job->output, job->output);
    bool written = !(job->merge_later && *spool_folder()) && write_trace(recording);
    if (!written && (failure() || speaks || role->is_helper))
        say_how_to_recover(job, failure() ? failure() : "RANKTRACE_MERGE is later");
    failure_clear();
    if (written && speaks && role_is_rank(role) && !role->launch.may_be_script)
        say_how_to_join(job, role->launch.ranks);
    spool_release(written && !role_is_rank(role));
}

void unlinked_finish(bool cuda_started)
{
    struct recording *recording = recording_prepare();
    if (!recording)
        return;
    note_unseen_mpi();
    recording_stop();
    control_stop();
    review_role(recording);
    recording_close(true);

    /* Without CUPTI there is no telling whether the GPU was used, and the user must hear why. */
    bool in_the_dark = cuda_started && recording->options.gpu && !recording_has_gpu();
    bool did_work = gpu_was_used() || recording_is_annotated();
    bool speaks = recording->role.launch.rank <= 0 && !recording->role.is_helper;
    if (speaks && (did_work || in_the_dark))
        announce_notes(&no_others);
    if (did_work)
        deliver(recording, speaks);
    else
        spool_release(true);
}
