#include "merge/source_text.h"

#include "core/files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Compilers that run inside the program record neither time nor size. */
static bool has_changed(const struct stat *status, const struct cubin_line *file, int64_t ran_until)
{
    if (file->size && file->size != status->st_size)
        return true;
    return file->modified ? file->modified != status->st_mtime : status->st_mtime > ran_until;
}

static bool is_readable(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_size > 0 && status->st_size <= SOURCE_MAX_FILE;
}

static void find_lines(struct source_text *text)
{
    for (size_t at = 0; at <= text->bytes.count; at++)
        if (at == 0 || at == text->bytes.count || text->bytes.at[at - 1] == '\n')
            (void)ARRAY_PUSH(&text->starts, (int32_t)at);
}

/* Opening a device may already do something, and a relative path meant the compiler's folder. */
void source_text_read(struct source_text *text, const struct cubin_line *file, int64_t ran_until)
{
    *text = (struct source_text){0};
    struct stat status;
    if ((file->path[0] != '/' && !file->modified) || stat(file->path, &status) != 0 ||
        !is_readable(&status))
        return;
    int fd = open(file->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return;
    if (fstat(fd, &status) == 0 && is_readable(&status)) {
        size_t size = (size_t)status.st_size;
        text->changed = has_changed(&status, file, ran_until);
        if (!text->changed && ARRAY_RESIZE(&text->bytes, size) &&
            file_read(fd, text->bytes.at, size) == size)
            find_lines(text);
    }
    close(fd);
}

void source_text_free(struct source_text *text)
{
    ARRAY_FREE(&text->bytes);
    ARRAY_FREE(&text->starts);
}

const char *source_text_line(const struct source_text *text, int32_t line, size_t *size)
{
    *size = 0;
    if (line < 1 || (size_t)line >= text->starts.count)
        return "";
    const uint8_t *begin = text->bytes.at + text->starts.at[line - 1];
    const uint8_t *end = text->bytes.at + text->starts.at[line];
    while (begin < end && *begin <= ' ')
        begin++;
    if (end - begin > SOURCE_MAX_LINE) {
        end = begin + SOURCE_MAX_LINE;
        while (end > begin && (*end & 0xc0) == 0x80) /* inside a character of UTF-8 */
            end--;
    }
    while (end > begin && end[-1] <= ' ')
        end--;
    *size = (size_t)(end - begin);
    return (const char *)begin;
}
