#include "stack/python_interpreter.h"

#include "core/notes.h"
#include "stack/modules.h"
#include "stack/python.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>

#define EVALUATION "_PyEval_EvalFrameDefault"
#define COST "no Python frames: "

/* There is no lock, since a thread may come here with the loader's. Of two that look at once, the
 * first to finish counts. */
static struct {
    _Atomic(const struct python_interpreter *) found;
    atomic_bool unreadable;
    atomic_ullong loads_at_last_look;
} search;

const struct python_interpreter *python_interpreter(void)
{
    return atomic_load_explicit(&search.found, memory_order_acquire);
}

bool python_present(void)
{
    return python_interpreter() != NULL;
}

bool python_is_evaluation(uintptr_t address)
{
    const struct python_interpreter *python = python_interpreter();
    return python && function_parts_contain(&python->evaluation, address);
}

uintptr_t python_first_thread(const struct python_interpreter *python)
{
    void *interpreter = python->main_interpreter();
    return interpreter ? (uintptr_t)python->first_thread(interpreter) : 0;
}

struct version {
    int major, minor;
    bool settled; /* layouts still change during the alphas and betas */
};

/* Py_GetVersion rewrites a buffer that the interpreter may be reading, so it is the last resort. */
static struct version version_of(void *library)
{
    const unsigned long *number = dlsym(library, "Py_Version");
    if (number)
        return (struct version){(int)(*number >> 24 & 0xff), (int)(*number >> 16 & 0xff),
                                (*number >> 4 & 0xf) >= 0xc};
    const char *(*get_version)(void) = (const char *(*)(void))dlsym(library, "Py_GetVersion");
    char *rest;
    struct version version = {.major = (int)strtol(get_version ? get_version() : "", &rest, 10)};
    if (*rest == '.')
        version.minor = (int)strtol(rest + 1, &rest, 10);
    if (*rest == '.' && strtol(rest + 1, &rest, 10) >= 0)
        version.settled = *rest != 'a' && *rest != 'b';
    return version;
}

static bool describe(void *library, struct python_interpreter *python)
{
    struct version version = version_of(library);
    const struct python_layout *layout = python_layout_of(version.major, version.minor);
    if (!layout || !version.settled) {
        note(COST "this is %sPython %d.%d, and only CPython 3.9 to 3.13 can be read; stacks show "
                  "the interpreter's native frames",
             layout ? "a pre-release of " : "", version.major, version.minor);
        return false;
    }
    *python = (struct python_interpreter){
        .layout = *layout,
        .code_type = (uintptr_t)dlsym(library, "PyCode_Type"),
        .this_thread = (void *(*)(void))dlsym(library, "PyGILState_GetThisThreadState"),
        .main_interpreter = (void *(*)(void))dlsym(library, "PyInterpreterState_Main"),
        .first_thread = (void *(*)(void *))dlsym(library, "PyInterpreterState_ThreadHead"),
        .is_finalizing = (int (*)(void))dlsym(library, version.minor >= 13 ? "Py_IsFinalizing"
                                                                           : "_Py_IsFinalizing"),
    };
    /* Builds without the GIL, and those that trace references, have a longer head on each object.
     */
    if (!python->code_type || !python->this_thread || !python->main_interpreter ||
        !python->first_thread || !python->is_finalizing ||
        *(const size_t *)(python->code_type + PYTHON_TYPE_SIZE) != layout->code_size) {
        note(COST "this build of Python %d.%d is free-threaded or otherwise lays out its objects "
                  "differently; stacks show the interpreter's native frames",
             version.major, version.minor);
        return false;
    }
    python->evaluation = function_parts_of((uintptr_t)dlsym(library, EVALUATION));
    return true;
}

static void adopt(void *library)
{
    struct python_interpreter *python = malloc(sizeof *python);
    const struct python_interpreter *none = NULL;
    if (python && !describe(library, python))
        search.unreadable = true;
    else if (python && atomic_compare_exchange_strong(&search.found, &none, python))
        return;
    free(python);
}

static int count_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = info->dlpi_adds;
    return 1;
}

void python_find(void)
{
    if (python_present() || search.unreadable)
        return;
    int saved_errno = errno;
    unsigned long long loads = 0;
    dl_iterate_phdr(count_loads, &loads);
    if (loads != search.loads_at_last_look) {
        /* A library in which the global search finds a symbol for us cannot be unloaded any more.
         */
        bool global = dlsym(RTLD_DEFAULT, EVALUATION) != NULL;
        void *library = global ? RTLD_DEFAULT : module_defining(EVALUATION);
        if (global || library)
            adopt(library);
        dlerror(); /* the program's next call of it must not find our misses */
        search.loads_at_last_look = loads;
    }
    errno = saved_errno;
}
