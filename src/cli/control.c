/* `ranktrace start`, `stop` and `status`. */
#include "cli/commands.h"
#include "cli/phrases.h"
#include "cli/status.h"
#include "core/failure.h"
#include "core/message.h"
#include "core/options.h"
#include "core/switches.h"

#include <getopt.h>
#include <stdio.h>

struct request {
    const char *where, *job;
    struct control_command command;
    int64_t patience_ns;
    bool names_parts, local, json, all;
};

static const struct manual {
    const char *name, *letters; /* of the flags that it has of its own */
    const char *usage, *help, *example;
} manuals[] = {
    [CONTROL_STATUS] = {"status", "JA", "[--json] [--all]",
                        "Shows which call each rank of a running job is in, since when and from "
                        "where, and\nwhom it waits for.\n\n"
                        "  --json          every rank and thread, as JSON\n"
                        "  --all           every group of ranks, however many there are\n",
                        "trace.h5"},
    [CONTROL_START] = {"start", "fo", "[--for TIME] [--parts PARTS]",
                       "Switches recording on, on all ranks of a running job.\n\n"
                       "  --for TIME      the job stops recording by itself after this time\n",
                       "trace.h5 --for 10s"},
    [CONTROL_STOP] = {"stop", "do", "[--detach] [--parts PARTS]",
                      "Pauses recording on all ranks of a running job. The job runs on.\n\n"
                      "  --detach        also releases CUPTI; a later start attaches it again\n",
                      "trace.h5 --parts cuda,gpu"},
};

static void print_help(const struct manual *manual)
{
    printf("usage: ranktrace %s [TRACE|FOLDER] %s\n\n%s", manual->name, manual->usage,
           manual->help);
    if (strchr(manual->letters, 'o'))
        printf("  --parts PARTS   some of %s\n", phrase_of_parts(ALL_PARTS));
    puts("  --job ID        one of several jobs, by the beginning of its id\n"
         "  --timeout TIME  how long to wait for ranks that are late (5s)\n"
         "  --local         expect only the ranks that share this folder\n\n"
         "The job is the one that writes TRACE, or writes to FOLDER, or to the working folder.\n"
         "Without a shared folder, run the command with --local on each node.");
    printf("\nexample: ranktrace %s %s\n", manual->name, manual->example);
}

static bool parse_time(const char *text, int64_t *ns)
{
    *ns = duration_parse(text);
    return *ns > 0 || fail("\"%.100s\" is not a time such as 500ms, 10s or 2min", text);
}

static bool take_flag(struct request *request, int flag)
{
    switch (flag) {
    case 'f':
        return parse_time(optarg, &request->command.duration_ns);
    case 't':
        return parse_time(optarg, &request->patience_ns);
    case 'o':
        request->command.parts = parts_parse(optarg);
        request->names_parts = request->command.parts != ALL_PARTS;
        return request->command.parts > 0 || fail("it names no part");
    case 'd':
        request->command.verb = CONTROL_DETACH;
        return true;
    case 'j':
        request->job = optarg;
        return true;
    default:
        *(flag == 'l' ? &request->local : flag == 'J' ? &request->json : &request->all) = true;
        return true;
    }
}

/* Gives GO_ON, or the exit status. */
static int parse(int argc, char **argv, struct request *request)
{
    static const struct option flags[] = {
        {"for", required_argument, NULL, 'f'}, {"parts", required_argument, NULL, 'o'},
        {"detach", no_argument, NULL, 'd'},    {"json", no_argument, NULL, 'J'},
        {"all", no_argument, NULL, 'A'},       {"job", required_argument, NULL, 'j'},
        {"local", no_argument, NULL, 'l'},     {"timeout", required_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},      {0}};
    const struct manual *manual = &manuals[request->command.verb];
    opterr = 0;
    for (int flag, index = 0; (flag = getopt_long(argc, argv, ":h", flags, &index)) != -1;) {
        if (flag == 'h') {
            print_help(manual);
            return EXIT_SUCCESS;
        }
        if (!strchr("jlt", flag) && !strchr(manual->letters, flag)) {
            say("%s %s: ranktrace %s [TRACE|FOLDER] %s.",
                strchr(":?", flag) ? argv[optind - 1] : phrase("--%s", flags[index].name),
                flag == ':' ? "needs a value" : "is no option", manual->name, manual->usage);
            return EXIT_WRONG_CALL;
        }
        if (!take_flag(request, flag)) {
            say("--%s: %s.", flags[index].name, failure());
            return EXIT_WRONG_CALL;
        }
    }
    if (argc - optind > 1) {
        say("%s takes one trace or folder, and \"%s\" is a second.", manual->name,
            argv[optind + 1]);
        return EXIT_WRONG_CALL;
    }
    request->where = optind < argc ? argv[optind] : ".";
    if (request->command.verb == CONTROL_DETACH)
        request->command.parts |= CUPTI_PARTS;
    return GO_ON;
}

static struct ids ranks_that_are(const struct running_job *job, enum presence presence)
{
    struct ids ranks = {0};
    for (size_t i = 0; i < job->ranks.count; i++)
        if (job->ranks.at[i].presence == presence)
            (void)ARRAY_PUSH(&ranks, (int32_t)i);
    return ranks;
}

/* Gives whether none is missing. */
static bool name_missing_ranks(const struct running_job *job, bool local)
{
    static const char *const fates[] = {
        [RANK_UNSEEN] = "not known in this folder. A process joins at MPI_Init or at its first "
                        "CUDA call; without a shared folder, run the command with --local on "
                        "each node",
        [RANK_DEAD] = "the process is gone",
        [RANK_SILENT] = "suspended, killed, or cut off from this folder"};
    bool whole = true;
    for (enum presence presence = local ? RANK_DEAD : RANK_UNSEEN; presence < RANK_ANSWERED;
         presence++) {
        struct ids ranks = ranks_that_are(job, presence);
        if (ranks.count && fates[presence]) {
            const struct job_rank *first = &job->ranks.at[ranks.at[0]];
            say("no answer from %s%s: %s.", phrase_of_ranks(&ranks),
                first->host ? phrase(" (%spid %lld on %s)", ranks.count > 1 ? "the first is " : "",
                                     (long long)first->pid, first->host)
                            : "",
                fates[presence]);
            whole = false;
        }
        ARRAY_FREE(&ranks);
    }
    return whole;
}

/* Gives whether the ranks that answered did what they were told. */
static bool report_order(const struct running_job *job, const struct request *request)
{
    const struct control_command *command = &request->command;
    struct ids finishing = {0};
    struct ids attached = {0};
    unsigned asked_for = 0;
    for (size_t i = 0; i < job->ranks.count; i++) {
        const struct job_rank *rank = &job->ranks.at[i];
        asked_for |= rank->asked_for;
        if (rank->finishing || rank->presence == RANK_LEFT)
            (void)ARRAY_PUSH(&finishing, (int32_t)i);
        else if (rank->presence == RANK_ANSWERED && !rank->detached)
            (void)ARRAY_PUSH(&attached, (int32_t)i);
    }
    status_print_recording(job);
    bool starts = command->verb == CONTROL_START;
    if (command->duration_ns && asked_for & command->parts)
        print_line("The window closes after %s.", phrase_of_time(command->duration_ns));
    unsigned absent = starts && request->names_parts && asked_for ? command->parts & ~asked_for : 0;
    if (absent)
        say("%s cannot be started: the job was launched without the option for it.",
            phrase_of_parts(absent));
    if (starts && finishing.count)
        say("the recording has ended on %s.", phrase_of_ranks(&finishing));
    bool stuck = command->verb == CONTROL_DETACH && attached.count;
    if (stuck)
        say("CUPTI is still attached on %s; ranktrace status shows when it has let go.",
            phrase_of_ranks(&attached));
    bool done = !absent && !(starts && finishing.count) && !stuck;
    ARRAY_FREE(&finishing);
    ARRAY_FREE(&attached);
    return done;
}

int command_control(int argc, char **argv)
{
    struct request request = {.job = "", .command.parts = ALL_PARTS, .patience_ns = 5 * SECOND_NS};
    while (strcmp(argv[0], manuals[request.command.verb].name) != 0)
        request.command.verb++;
    int status = parse(argc, argv, &request);
    if (status != GO_ON)
        return status;

    static struct running_job job;
    if (!running_job_find(request.where, request.job, &job) ||
        !running_job_ask(&job, request.command, request.patience_ns)) {
        say("%s.", failure());
        return EXIT_FAILURE;
    }
    bool done = request.command.verb == CONTROL_STATUS
                    ? status_show(&job, request.json, request.all)
                    : report_order(&job, &request);
    if (fflush(stdout) != 0)
        failure_set("the output could not be written");
    if (failure())
        say("%s.", failure());
    return name_missing_ranks(&job, request.local) && done && !failure() ? EXIT_SUCCESS
                                                                         : EXIT_FAILURE;
}
