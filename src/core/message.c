#include "core/message.h"

#include "core/text.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void write_without_sigpipe(const struct bytes *line)
{
    sigset_t pipe_signal;
    sigset_t before;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);
    ssize_t written;
    do
        written = write(STDERR_FILENO, line->at, line->count);
    while (written < 0 && errno == EINTR);
    if (written < 0 && errno == EPIPE)
        sigtimedwait(&pipe_signal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void say_in_place(const char *text)
{
    char line[128];
    int length = snprintf(line, sizeof line, "\r%s%.100s\033[K", *text ? "ranktrace: " : "", text);
    write_without_sigpipe(&(struct bytes){(uint8_t *)line, (size_t)length, 0});
}

void say(const char *format, ...)
{
    int saved_errno = errno;
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length >= 0) {
        static const char prefix[] = "ranktrace: ";
        struct bytes line = {0};
        if (bytes_append(&line, prefix, strlen(prefix)) &&
            text_append_clean(&line, text, (size_t)length, TEXT_FOR_TERMINAL) &&
            ARRAY_PUSH(&line, '\n'))
            write_without_sigpipe(&line);
        ARRAY_FREE(&line);
        free(text);
    }
    errno = saved_errno;
}

bool is_launchers_first(void)
{
    static const char *const variables[] = {"PMIX_RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK",
                                            "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *rank = getenv(variables[i]);
        if (rank)
            return strcmp(rank, "0") == 0;
    }
    return true;
}
