/* `ranktrace doctor`: whether this machine can record, and how to mend what is wrong. */
#include "cli/commands.h"
#include "cli/doctor/checks.h"
#include "cli/option_flags.h"
#include "core/array.h"
#include "core/failure.h"
#include "core/message.h"
#include "core/variables.h"

#include <stdarg.h>
#include <stdio.h>

static void print_usage(void)
{
    puts("usage: ranktrace doctor [OPTIONS] [--] [PROGRAM]\n\n"
         "Checks whether this machine can record, and says how to mend what is wrong. With a\n"
         "PROGRAM it also checks which MPI that uses, without running it. It takes the options of\n"
         "ranktrace run, changes nothing, and exits with 1 only if recording cannot work.\n\n"
         "example: srun ranktrace doctor --spool /scratch ./app");
}

static __attribute__((format(printf, 1, 2))) void report_variable(const char *format, ...)
{
    char text[2 * FAILURE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    finding(VERDICT_WARNING, "options", "%s", text);
    remedy("correct or unset it; ranktrace run --help lists the options");
}

static void examine_options(struct options *options)
{
    options_from_environment(options, report_variable);
    const char *const injected[] = {options->gpu ? CUDA_VARIABLE : "",
                                    options->nvtx ? NVTX_VARIABLE : ""};
    for (size_t i = 0; i < COUNT_OF(injected); i++) {
        const char *tool = variable_of_another_tool(injected[i]);
        if (tool) {
            finding(VERDICT_WARNING, "options", "%s gives the events to %s", injected[i], tool);
            remedy("unset it, or run without that tool");
        }
    }
    if (findings_count(VERDICT_WARNING) == 0)
        finding(VERDICT_OK, "options", "every RANKTRACE_ variable is understood");
}

int command_doctor(int argc, char **argv)
{
    static struct options options;
    struct flags flags;
    int status = flags_take(argc, argv, print_usage, &flags);
    if (status != GO_ON)
        return status;
    const char *program = argv[flags.program];
    examine_options(&options);
    examine_library();
    examine_helpers();
    examine_mpi(program);
    examine_clock(&options);
    examine_spool(&options);
    examine_output(&options, program);
    examine_python();
    examine_gpu(&options);

    int warnings = findings_count(VERDICT_WARNING);
    if (findings_count(VERDICT_FAILED)) {
        say("recording cannot work until what has FAILED is mended.");
        return EXIT_FAILURE;
    }
    printf("\nRecording works here, with %d warning%s.\n", warnings, warnings == 1 ? "" : "s");
    return EXIT_SUCCESS;
}
