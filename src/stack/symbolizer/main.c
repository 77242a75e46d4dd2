/* The helper program that names addresses. stack/symbols.h describes its input and output. */
#include "core/dictionary.h"
#include "core/files.h"
#include "stack/demangle.h"
#include "stack/elf_file.h"
#include "stack/symbolizer/cubin.h"
#include "stack/symbolizer/debug_info.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct opened_module {
    struct elf_file elf;
    struct debug_info *debug;
};

static struct {
    struct dictionary paths;
    struct ARRAY_OF(struct opened_module) opened;
} modules;

/* NULL if the file here is not the one that ran: its lines would be another program's. */
static struct opened_module *open_module(const char *path, const char *build_id)
{
    int32_t id = dictionary_add(&modules.paths, path, strlen(path));
    if (id < 0)
        return NULL;
    if ((size_t)id == modules.opened.count) {
        struct opened_module module = {0};
        if (elf_open(path, &module.elf))
            module.debug = debug_info_open(path);
        if (!ARRAY_PUSH(&modules.opened, module))
            exit(1);
    }
    struct opened_module *module = &modules.opened.at[id];
    return strcmp(module->elf.build_id, build_id) == 0 ? module : NULL;
}

/* Without its version, and without the mark of a copy or piece that the compiler has made. */
static void print_function(const char *symbol)
{
    static const char *const marks[] = {"@",           ".cold",      ".part.",     ".isra.",
                                        ".constprop.", ".lto_priv.", ".localalias"};
    char *name = strdup(symbol);
    if (!name)
        exit(1);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        char *mark = strstr(name, marks[i]);
        if (mark && mark > name)
            *mark = 0;
    }
    char *readable = demangle(name);
    printf("%s%c", readable ? readable : name, 0);
    free(readable);
    free(name);
}

static void print_frame(const struct source_frame *frame, const char *folder)
{
    const char *file = frame->file ? frame->file : "";
    char path[PATH_MAX];
    char direct[PATH_MAX];
    if (file[0] && file[0] != '/' && folder && folder[0] == '/' && path_join(folder, file, path))
        file = path;
    if (file[0] == '/' && strstr(file, "./") && realpath(file, direct))
        file = direct;
    print_function(frame->function ? frame->function : "");
    printf("%s%c%d%c", file, 0, frame->line, 0);
}

static void answer(const char *path, const char *build_id, uint64_t address)
{
    struct opened_module *module = open_module(path, build_id);
    struct source_frame frames[SYMBOLS_MAX_INLINED] = {
        {.function = module ? elf_function_at(&module->elf, address) : NULL}};
    const char *folder = NULL;
    int count = module ? debug_info_frames(module->debug, address, frames, &folder) : 1;
    printf("%d%c", count, 0);
    for (int i = 0; i < count; i++)
        print_frame(&frames[i], folder);
    fflush(stdout); /* if the next file makes libdw crash, this answer still counts */
}

int main(int argc, char **argv)
{
    struct symbols questions = {0};
    char piece[4096];
    for (size_t size; (size = file_read(STDIN_FILENO, piece, sizeof piece)) > 0;)
        if (!bytes_append(&questions.words, piece, size))
            return 1;
    close(STDERR_FILENO); /* it is the same socket, and nothing may come between the answers */
    if (argc > 1 && strcmp(argv[1], "cubin") == 0) {
        cubin_answer_all(&questions);
        return 0;
    }
    fwrite(SYMBOLS_GREETING, sizeof SYMBOLS_GREETING, 1, stdout);
    while (questions.read < questions.words.count) {
        const char *path = symbols_word(&questions);
        const char *build_id = symbols_word(&questions);
        answer(path, build_id, strtoull(symbols_word(&questions), NULL, 16));
    }
    ARRAY_FREE(&questions.words);
    return 0;
}
