/* MPI calls on known call paths. The tests find a line by its comment. */
#include "../programs/scenario.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>

#define APART __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))

static INLINED void meet(void)
{
    MPI_Barrier(MPI_COMM_SELF); /* at: meet */
}

static INLINED void prepare(void)
{
    meet(); /* at: prepare */
}

static APART void exchange(void)
{
    prepare(); /* at: exchange */
}

static APART void solve(void)
{
    for (int i = 0; i < 3; i++)
        exchange(); /* at: solve */
}

static void branches(void)
{
    solve();    /* at: first */
    exchange(); /* at: second */
}

static APART void descend(long levels)
{
    if (levels)
        descend(levels - 1); /* at: descend */
    else
        exchange(); /* at: bottom */
}

static void recursion(void)
{
    descend(number); /* at: recursion */
}

/* Each value of `turns` is a call path of its own. */
static APART void wander(long turns, int levels)
{
    static volatile int side;
    if (!levels) {
        exchange();
    } else if (turns % 2) {
        wander(turns / 2, levels - 1); /* at: odd */
        side = 1;
    } else {
        wander(turns / 2, levels - 1); /* at: even */
        side++;
    }
}

static void maze(void)
{
    for (long turns = 0; turns < number; turns++)
        wander(turns, 400);
}

static void *work(void *unused)
{
    for (long turns = 0; turns < 64; turns++)
        wander(turns, 6); /* at: work */
    return unused;
}

static void threads(void)
{
    pthread_t workers[4];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, (size_t)sysconf(_SC_THREAD_STACK_MIN) + (32 << 10));
    for (int i = 0; i < 4; i++)
        EXPECT(pthread_create(&workers[i], &small, work, NULL) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
}

static int on_delete(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    exchange(); /* at: on_delete */
    return MPI_SUCCESS;
}

static void callback(void)
{
    int key;
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_free(&comm); /* at: callback */
}

/* Prints where each library's entry was. */
static void libraries(void)
{
    for (int i = 0; i < 4; i++) {
        void *library = dlopen(i % 2 ? "./librelay_4096.so" : "./librelay_256.so", RTLD_NOW);
        EXPECT(library);
        int (*synchronize)(void) = (int (*)(void))dlsym(library, "synchronize");
        printf("%p\n", (void *)synchronize);
        synchronize(); /* at: libraries */
        EXPECT(dlclose(library) == 0);
    }
    if (number)
        EXPECT(rename("librelay_256.so", "librelay_4096.so") == 0);
}

static void killed(void)
{
    solve(); /* at: killed */
    raise(SIGKILL);
}

/* Prints whether libunwind is loaded. */
static void guest(void)
{
    dlerror();
    errno = EDOM;
    exchange();
    EXPECT(errno == EDOM && !dlerror());
    EXPECT(!dlsym(RTLD_DEFAULT, "unw_backtrace"));
    puts(dlopen("libunwind.so.8", RTLD_NOW | RTLD_NOLOAD) ? "loaded" : "not loaded");
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(branches), SCENARIO(recursion), SCENARIO(maze),
        SCENARIO(threads),  SCENARIO(callback),  SCENARIO(libraries),
        SCENARIO(killed),   SCENARIO(guest),     {0}};
    return run_scenario(argc, argv, MPI_THREAD_MULTIPLE, scenarios); /* at: main */
}
