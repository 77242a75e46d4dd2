#include "lifecycle/recover_hint.h"

#include "core/files.h"
#include "core/message.h"
#include "core/spool.h"
#include "core/text.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>

static void say_command(const struct job *job, const char *opening, const char *why)
{
    char parent[PATH_MAX];
    char program[PATH_MAX] = "ranktrace";
    char resolved[PATH_MAX];
    path_join("", spool_folder(), parent);
    if (path_in_installation("../bin/ranktrace", resolved) && !realpath(resolved, program))
        snprintf(program, sizeof program, "ranktrace");
    struct bytes words[3] = {0};
    if (text_append_quoted(&words[0], program) && text_append_quoted(&words[1], dirname(parent)) &&
        text_append_quoted(&words[2], job->output[0] ? job->output : "trace.h5"))
        say("%s: %s. The spools are kept on each rank's host; with all of them at hand, run: %s "
            "recover %s --job %016" PRIx64 " -o %s",
            opening, why, words[0].at, words[1].at, job->id, words[2].at);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        ARRAY_FREE(&words[i]);
}

void say_how_to_recover(const struct job *job, const char *why)
{
    if (*spool_folder())
        say_command(job, "no trace was written", why);
    else
        say("no trace was written: %s. The spool was in memory, and is lost.", why);
}

void say_how_to_join(const struct job *job, int ranks)
{
    char opening[64];
    snprintf(opening, sizeof opening, "one trace of all %d ranks is still to be made", ranks);
    if (*spool_folder())
        say_command(job, opening, "they are not linked by MPI");
}
