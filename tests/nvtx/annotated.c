/* MPI programs with known annotations, made through NVIDIA's own headers. They check what NVTX
 * returns to them. */
#include "scenario.h"

#include <nvtx3/nvToolsExt.h>

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <wchar.h>

#define ATTRIBUTES(...)                                                                            \
    (&(nvtxEventAttributes_t){                                                                     \
        .version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE, __VA_ARGS__})
#define NAMED(text, ...)                                                                           \
    ATTRIBUTES(.messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = (text), __VA_ARGS__)
#define REGISTERED(handle, ...)                                                                    \
    ATTRIBUTES(.messageType = NVTX_MESSAGE_TYPE_REGISTERED, .message.registered = (handle),        \
               __VA_ARGS__)

static void in_thread(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, work, argument) == 0);
    pthread_join(thread, NULL);
}

static void *end_range(void *id)
{
    EXPECT(nvtxRangePop() < 0);
    EXPECT(nvtxRangePushA("other thread") == 0);
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    EXPECT(nvtxRangePop() == 0);
    return NULL;
}

static void nesting(void)
{
    nvtxDomainHandle_t solver = nvtxDomainCreateA("solver");
    errno = EDOM;
    EXPECT(nvtxRangePop() < 0 && nvtxDomainRangePop(solver) < 0);
    EXPECT(nvtxRangePushA("outer") == 0);
    EXPECT(nvtxDomainRangePushEx(solver, NAMED("crossing", )) == 0);
    EXPECT(nvtxDomainRangePushEx(NULL, NAMED("inner", )) == 1);
    nvtxMarkA("in inner");
    EXPECT(errno == EDOM);
    MPI_Barrier(WORLD);
    EXPECT(nvtxRangePop() == 1);
    EXPECT(nvtxDomainRangePop(NULL) == 0);
    nvtxDomainMarkEx(solver, NAMED("in crossing", ));
    EXPECT(nvtxDomainRangePop(nvtxDomainCreateW(L"solver")) == 0);
    nvtxMarkA("in none");

    nvtxRangeId_t first = nvtxRangeStartA("first");
    nvtxRangeId_t second = nvtxDomainRangeStartEx(solver, NAMED("second", ));
    nvtxRangeId_t handed = nvtxRangeStartEx(NAMED("handed over", ));
    EXPECT(first && second && handed && first != second && second != handed);
    nvtxRangeEnd(first);
    nvtxDomainRangeEnd(solver, second);
    EXPECT(nvtxRangePushA("never popped") == 0);
    in_thread(end_range, &handed);
    nvtxRangeEnd(first);
    nvtxRangeEnd(0);
    nvtxRangeEnd(UINT64_MAX);
    nvtxRangeStartA("never ended");
    nvtxDomainDestroy(solver);
}

/* The struct's first `size` bytes, up against a page that cannot be read. */
static void mark_cut_to(uint16_t size, nvtxEventAttributes_t *whole)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    whole->size = size;
    nvtxMarkEx(memcpy(pages + page - size, whole, size));
}

static void payloads(void)
{
#define PAYLOAD(type, field, value)                                                                \
    nvtxMarkEx(NAMED(#field, .payloadType = NVTX_PAYLOAD_TYPE_##type, .payload.field = (value)))
    PAYLOAD(UNSIGNED_INT64, ullValue, UINT64_MAX - 1);
    PAYLOAD(INT64, llValue, INT64_MIN + 1);
    PAYLOAD(DOUBLE, dValue, 0.1);
    PAYLOAD(UNSIGNED_INT32, uiValue, UINT32_MAX);
    PAYLOAD(INT32, iValue, -5);
    PAYLOAD(FLOAT, fValue, 0.1F);
    nvtxMarkEx(NAMED("extended", .payloadType = (int32_t)0xDFBD0009, .payload.ullValue = 8));
    nvtxMarkEx(NAMED("untyped", .payload.ullValue = 9, .color = 10));
}

static void attributes(void)
{
    payloads();
    nvtxDomainHandle_t io = nvtxDomainCreateW(L"i/\u00f6");
    nvtxNameCategoryA(1, "renamed");
    nvtxDomainNameCategoryW(io, 1, L"reading");
    nvtxRangePushEx(NAMED("plain", .category = 1, .colorType = NVTX_COLOR_ARGB, .color = ~0U));
    nvtxDomainRangePushEx(io, REGISTERED(nvtxDomainRegisterStringA(io, "registered"), .category = 1,
                                         .colorType = NVTX_COLOR_ARGB));
    nvtxRangeEnd(nvtxRangeStartEx(
        REGISTERED(nvtxDomainRegisterStringW(NULL, L"\u6ce2"), .category = UINT32_MAX)));
    nvtxDomainRangeEnd(io, nvtxDomainRangeStartEx(io, NAMED("other", .category = 2)));
    nvtxDomainRangePop(io);
    nvtxRangePop();
    nvtxNameCategoryW(1, L"late");
    nvtxDomainNameCategoryA(io, 2, "writing");

    nvtxMarkW(L"a\u00e9\u20ac\U0001f600");
    nvtxMarkEx(ATTRIBUTES(.messageType = NVTX_MESSAGE_TYPE_UNICODE,
                          .message.unicode = (const wchar_t[]){0xd800, -1, 0}));
    nvtxMarkA("not \xff text %s");
    static wchar_t long_name[100001];
    for (size_t size = 256; size < 258; size++)
        nvtxMarkW(wmemset(long_name, L'x', size));
    nvtxRangePushW(wmemset(long_name, L'\u00e9', 100000));
    nvtxRangePop();
    nvtxRangeEnd(nvtxRangeStartW(L"wide start"));
}

static void misuse(void)
{
    nvtxMarkA(NULL);
    nvtxMarkW(NULL);
    nvtxMarkEx(NULL);
    nvtxMarkEx(NAMED(NULL, ));
    nvtxMarkEx(REGISTERED(NULL, ));
    nvtxMarkEx(REGISTERED((nvtxStringHandle_t)&rank, ));
    nvtxMarkEx(REGISTERED(nvtxDomainRegisterStringA(NULL, NULL), ));
    nvtxMarkEx(ATTRIBUTES(.messageType = 99, .message.ascii = (const char *)8));
    nvtxDomainMarkEx((nvtxDomainHandle_t)&rank, NAMED("stray domain", ));
    nvtxDomainMarkEx(nvtxDomainCreateA(NULL), NAMED("unnamed domain", ));
    nvtxNameCategoryA(3, NULL);
    nvtxNameOsThreadA((uint32_t)getpid(), NULL);
    nvtxDomainResourceDestroy(nvtxDomainResourceCreate(NULL, NULL));
    EXPECT(nvtxRangePushEx(NULL) == 0 && nvtxRangePushA(NULL) == 1);
    EXPECT(nvtxRangePop() == 1);
    EXPECT(nvtxRangePop() == 0);

    nvtxEventAttributes_t *whole =
        NAMED("sized", .category = 7, .colorType = NVTX_COLOR_ARGB, .color = 8,
              .payloadType = NVTX_PAYLOAD_TYPE_INT32, .payload.iValue = 9);
    for (uint16_t size = 8; size <= (uint16_t)sizeof *whole; size += 8)
        mark_cut_to(size, whole);
    whole->version = whole->size = 0;
    nvtxMarkEx(whole);
    nvtxEventAttributes_t newer[2] = {*whole, *whole};
    newer->version = 9;
    newer->size = sizeof newer;
    nvtxMarkEx(newer);
}

enum naming { SELF, SELF_AS_PTHREAD, BEFORE, AFTER_END, POSIX, NATIVE, OS_LATE, OS_ALIVE, NAMINGS };
static pthread_barrier_t turn;
static uint32_t worker_tid;
static pthread_key_t last_words;

static void name_resource(int32_t type, uint64_t id, const char *name)
{
    nvtxResourceAttributes_t resource = {.version = NVTX_VERSION,
                                         .size = sizeof resource,
                                         .identifierType = type,
                                         .identifier.ullValue = id,
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message.ascii = name};
    nvtxResourceHandle_t handle = nvtxDomainResourceCreate(NULL, &resource);
    EXPECT(handle);
    nvtxDomainResourceDestroy(handle);
}

static void pop_at_exit(void *domain)
{
    EXPECT(nvtxDomainRangePop(domain) == 0);
}

static void *be_named(void *argument)
{
    enum naming how = (enum naming)(intptr_t)argument;
    worker_tid = (uint32_t)syscall(SYS_gettid);
    if (how == SELF)
        nvtxNameOsThreadW(worker_tid, L"a name of more than fifteen bytes");
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    nvtxDomainHandle_t domain = nvtxDomainCreateA("threads");
    nvtxDomainRangePushEx(domain, NAMED("life", .category = how));
    pthread_setspecific(last_words, domain);
    if (how == SELF_AS_PTHREAD)
        nvtxNameOsThreadA((uint32_t)pthread_self(), "as pthread");
    prctl(PR_SET_NAME, how == OS_ALIVE ? "still alive" : "named late");
    pthread_barrier_wait(&turn);
    if (how == OS_ALIVE)
        pause();
    return NULL;
}

static void threads(void)
{
    nvtxMarkA("so that ranktrace's destructors come first");
    nvtxDomainRangePop(nvtxDomainCreateA("threads"));
    pthread_barrier_init(&turn, NULL, 2);
    pthread_key_create(&last_words, pop_at_exit);
    name_resource(NVTX_RESOURCE_TYPE_GENERIC_THREAD_POSIX, 64, "no thread");
    for (intptr_t how = 0; how < NAMINGS; how++) {
        pthread_t thread;
        EXPECT(pthread_create(&thread, NULL, be_named, (void *)how) == 0);
        pthread_barrier_wait(&turn);
        if (how == BEFORE)
            nvtxNameOsThreadA(worker_tid, "before");
        if (how == POSIX)
            name_resource(NVTX_RESOURCE_TYPE_GENERIC_THREAD_POSIX, thread, "posix");
        if (how == NATIVE)
            name_resource(NVTX_RESOURCE_TYPE_GENERIC_THREAD_NATIVE, worker_tid, "native");
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
        if (how != OS_ALIVE)
            pthread_join(thread, NULL);
        if (how == AFTER_END)
            nvtxNameOsThreadA(worker_tid, "after its end");
    }
}

static void *make_ranges(void *unused)
{
    for (long i = 0; i < number; i++) {
        char name[80];
        snprintf(name, sizeof name, "aten::add, seq = %ld, op_id = %ld", i, 2 * i);
        EXPECT(nvtxRangePushA(name) == 0);
        nvtxRangeEnd(nvtxRangeStartA("started"));
        nvtxMarkA("mark");
        EXPECT(nvtxRangePop() == 0);
    }
    return unused;
}

static void many(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("around");
    nvtxDomainRangePushEx(domain, NAMED("pushed around", ));
    nvtxRangeId_t around = nvtxRangeStartA("started around");
    make_ranges(NULL);
    nvtxRangeEnd(around);
    nvtxDomainRangePop(domain);
}

static void together(void)
{
    pthread_t workers[4];
    for (int i = 0; i < 4; i++)
        EXPECT(pthread_create(&workers[i], NULL, make_ranges, NULL) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
}

static void lettered(void)
{
    for (long i = 0; i < number; i++)
        nvtxMarkA((char[]){(char)('a' + i % 26), (char)('a' + i / 26 % 26),
                           (char)('a' + i / 676 % 26), (char)('a' + i / 17576), 0});
}

static void module(void)
{
    nvtxDomainHandle_t shared = nvtxDomainCreateA("shared");
    nvtxDomainRangePushEx(shared, NAMED("from the program", ));
    void *library = dlopen(getenv("MODULE"), RTLD_NOW);
    EXPECT(library);
    void (*annotate)(void) = (void (*)(void))dlsym(library, "annotate_from_module");
    if (annotate)
        annotate();
    else
        puts("no nvtx3.hpp");
    dlclose(library);
    nvtxDomainRangePop(shared);
}

static void forking(void)
{
    nvtxRangePushA("around the fork");
    pid_t child = fork();
    if (child == 0) {
        EXPECT(nvtxRangePop() == 0 && nvtxDomainCreateA("child"));
        make_ranges(NULL);
        _exit(0);
    }
    int status = 1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    nvtxMarkA("after the child");
    nvtxRangePop();
}

static void killed(void)
{
    nvtxRangePushA("fatal");
    nvtxMarkA("last words");
    raise(SIGKILL);
}

static void *work_early(void *unused)
{
    prctl(PR_SET_NAME, "early worker");
    nvtxRangePushA("on an early thread");
    nvtxRangePop();
    return unused;
}

/* Begins before MPI does, and goes on after its end. */
static int early(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("early domain");
    nvtxStringHandle_t string = nvtxDomainRegisterStringA(domain, "early string");
    nvtxDomainNameCategoryA(domain, 4, "early category");
    nvtxNameOsThreadA((uint32_t)getpid(), "early name");
    EXPECT(nvtxDomainRangePushEx(domain, NAMED("main", )) == 0);
    nvtxRangeId_t started = nvtxRangeStartA("started early");
    in_thread(work_early, NULL);
    make_ranges(NULL);
    EXPECT(nvtxDomainRangePushEx(domain, NAMED("init", )) == 1);
    usleep(20000);
    MPI_Init(NULL, NULL);
    EXPECT(nvtxDomainRangePushEx(domain, REGISTERED(string, .category = 4)) == 2);
    EXPECT(nvtxDomainRangePop(domain) == 2);
    EXPECT(nvtxDomainRangePop(domain) == 1);
    nvtxMarkA("in main");
    nvtxRangeEnd(started);
    MPI_Finalize();
    EXPECT(nvtxDomainRangePushEx(domain, NAMED("too late", )) == 1);
    EXPECT(nvtxDomainRangePop(domain) == 1);
    EXPECT(nvtxDomainRangePop(domain) == 0);
    EXPECT(nvtxRangeStartA("too late") != started);
    return 0;
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(nesting),
                                                SCENARIO(attributes),
                                                SCENARIO(misuse),
                                                SCENARIO(threads),
                                                SCENARIO(many),
                                                SCENARIO(together),
                                                SCENARIO(lettered),
                                                SCENARIO(module),
                                                SCENARIO(forking),
                                                SCENARIO(killed),
                                                {0}};
    if (argc > 2 && strcmp(argv[1], "early") == 0) {
        number = strtol(argv[2], NULL, 10);
        return early();
    }
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
