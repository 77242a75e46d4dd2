#include "core/helper.h"

#include "core/failure.h"
#include "core/files.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GO_BETWEEN_STACK = 256 << 10 };

struct launch {
    char *arguments[3];
    char *environment[4];
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int error;
};

static int go_between(void *argument)
{
    struct launch *launch = argument;
    pid_t pid;
    launch->error = posix_spawn(&pid, launch->arguments[0], &launch->actions, &launch->attributes,
                                launch->arguments, launch->environment);
    return 0;
}

/* A process that has called exec always signals its parent when it ends. So its parent is a
 * go-between that asks for no signal, never calls exec, and ends at once. */
static void spawn_orphan(struct launch *launch)
{
    char *stack = malloc(GO_BETWEEN_STACK);
    if (!stack) {
        launch->error = ENOMEM;
        return;
    }
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = clone(go_between, stack + GO_BETWEEN_STACK, CLONE_VM | CLONE_VFORK, launch);
    if (pid < 0)
        launch->error = errno;
    else
        waitpid(pid, NULL, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(stack);
}

static char *environment_entry(const char *name)
{
    char *value = getenv(name);
    return value ? value - strlen(name) - 1 : NULL;
}

int helper_start(const char *name, const char *argument)
{
    char relative[NAME_MAX];
    char path[PATH_MAX];
    int ends[2];
    snprintf(relative, sizeof relative, "ranktrace/%s", name);
    if (!path_in_installation(relative, path) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        failure_set("cannot start %s: %s", name, strerror(errno));
        return -1;
    }

    /* Nothing else of the environment is passed on: no preload, no HDF5 plugin, no debuginfod. */
    struct launch launch = {
        .arguments = {path, (char *)argument},
        .environment = {"HDF5_USE_FILE_LOCKING=FALSE", environment_entry("LD_LIBRARY_PATH")},
    };
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&launch.attributes);
    posix_spawnattr_setsigmask(&launch.attributes, &none);
    posix_spawnattr_setflags(&launch.attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&launch.actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_adddup2(&launch.actions, ends[1], fd);
    spawn_orphan(&launch);
    posix_spawn_file_actions_destroy(&launch.actions);
    posix_spawnattr_destroy(&launch.attributes);

    close(ends[1]);
    if (launch.error == 0)
        return ends[0];
    close(ends[0]);
    failure_set("cannot start %s: %s", path, strerror(launch.error));
    return -1;
}

bool helper_send(int socket, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t n = send(socket, (const char *)data + done, size - done, MSG_NOSIGNAL);
        if (n < 0 && errno != EINTR)
            return false;
        done += n > 0 ? (size_t)n : 0;
    }
    return true;
}

void helper_finish(int socket, int patience_ms, struct bytes *reply)
{
    shutdown(socket, SHUT_WR);
    for (;;) {
        char piece[4096];
        int ready = poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, patience_ms);
        ssize_t n = ready > 0 ? read(socket, piece, sizeof piece) : ready;
        if (n < 0 && errno == EINTR)
            continue;
        if (n <= 0 || !bytes_append(reply, piece, (size_t)n))
            break;
    }
    close(socket);
    bytes_terminate(reply);
}
