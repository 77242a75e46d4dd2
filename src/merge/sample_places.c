#include "merge/sample_places.h"

#include "core/failure.h"
#include "core/files.h"
#include "merge/source_text.h"

#include <stdio.h>
#include <string.h>

/* For one rank: the texts of lines that are stored, and the source files that are read. */
enum { TEXT_BUDGET = 4 << 20, FILE_BUDGET = 256 << 20 };

struct placing {
    struct conversion *conversion;
    const struct dictionary *instructions;
    struct sample_place *places;
    struct dictionary files; /* numbered as `texts` */
    struct ARRAY_OF(struct source_text) texts;
    size_t stored, read;
    bool no_cubin, unreadable, no_line, changed, over_budget;
};

static const struct source_text *text_of(struct placing *placing, const struct cubin_line *wanted)
{
    char key[PATH_MAX + 48];
    snprintf(key, sizeof key, "%lld %lld %s", (long long)wanted->modified, (long long)wanted->size,
             wanted->path);
    int32_t id = dictionary_add(&placing->files, key, strlen(key));
    if ((size_t)id < placing->texts.count)
        return &placing->texts.at[id];
    if (id < 0 || !ARRAY_REACH(&placing->texts, id))
        return NULL;
    struct source_text *text = &placing->texts.at[id];
    if (placing->read < FILE_BUDGET)
        source_text_read(text, wanted, placing->conversion->until / 1000000000);
    else
        placing->over_budget = true;
    placing->read += text->bytes.count + text->starts.count * sizeof *text->starts.at;
    placing->changed |= text->changed;
    return text;
}

static struct placed_line place_line(struct placing *placing, struct cubin_line line)
{
    if (line.line < 1 || !*line.path)
        return (struct placed_line){0};
    struct share *share = placing->conversion->share;
    struct placed_line placed = {share_text(share, line.path), line.line, 0};
    const struct source_text *text = text_of(placing, &line);
    size_t size = 0;
    const char *words = text ? source_text_line(text, line.line, &size) : "";
    if (size && placing->stored < TEXT_BUDGET) {
        int32_t known = dictionary_count(&share->strings);
        placed.source = strings_add(&share->strings, words, size);
        placing->stored += placed.source == known ? size : 0;
    } else if (size) {
        placing->over_budget = true;
    }
    return placed;
}

static void place_in_cubin(struct placing *placing, int32_t cubin)
{
    int32_t count = dictionary_count(placing->instructions);
    struct symbols talk = {0};
    for (int32_t id = 0; id < count; id++) {
        if (placing->places[id].cubin != cubin)
            continue;
        const struct instruction *at = dictionary_key(placing->instructions, id);
        size_t size;
        const char *name = defined_bytes(&placing->conversion->definitions, at->function, &size);
        cubin_lines_ask(&talk, name, size, at->symbol, at->offset);
    }
    struct bytes bytes = {0};
    bool answered = false;
    if (talk.words.count && cubin_rows_read(placing->conversion->share, cubin, &bytes)) {
        answered = cubin_lines_resolve(&talk, &bytes);
        placing->unreadable |= !answered;
        failure_clear(); /* a helper that cannot start costs the lines, and not the trace */
    }
    ARRAY_FREE(&bytes);
    for (int32_t id = 0; answered && id < count; id++) {
        struct sample_place *place = &placing->places[id];
        if (place->cubin != cubin)
            continue;
        struct cubin_answer answer = cubin_lines_next(&talk);
        place->own = place_line(placing, answer.own);
        place->outer = place_line(placing, answer.outer);
        placing->no_line |= !answer.function_has_lines;
    }
    ARRAY_FREE(&talk.words);
}

static void note_if(const struct placing *placing, bool applies, const char *text)
{
    if (applies)
        share_add_note(placing->conversion->share, placing->conversion->rank, text);
}

static void explain(const struct placing *placing)
{
    note_if(placing, placing->no_line,
            "some PC samples have no source line: their cubin has no line information; compile "
            "with -lineinfo");
    note_if(placing, placing->no_cubin,
            "some PC samples have no source line: there was no room for their cubin "
            "(RANKTRACE_PC_CUBINS, RANKTRACE_MAX_SPOOL), or CUPTI did not show it");
    note_if(placing, placing->unreadable,
            "some PC samples have no source line: the symbolizer is missing, was built without "
            "libdw, or cannot read their cubin");
    note_if(placing, placing->changed,
            "some sampled lines have no text: their file's size or time is not what the compiler "
            "saw");
    note_if(placing, placing->over_budget,
            "some sampled lines have no text: there is more source than a rank may store");
}

struct sample_place *sample_places_find(struct conversion *conversion,
                                        const struct cubin_rows *cubins,
                                        const struct dictionary *instructions)
{
    int32_t count = dictionary_count(instructions);
    struct placing placing = {.conversion = conversion,
                              .instructions = instructions,
                              .places = allocate((size_t)count + 1, sizeof *placing.places)};
    if (!placing.places)
        return NULL;
    for (int32_t id = 0; id < count; id++) {
        int64_t crc = ((const struct instruction *)dictionary_key(instructions, id))->crc;
        placing.places[id].cubin = cubin_rows_find(cubins, crc);
        placing.no_cubin |= crc && placing.places[id].cubin < 0;
    }
    for (size_t i = 0; i < cubins->rows.count; i++)
        place_in_cubin(&placing, cubins->rows.at[i]);
    explain(&placing);
    for (size_t i = 0; i < placing.texts.count; i++)
        source_text_free(&placing.texts.at[i]);
    ARRAY_FREE(&placing.texts);
    dictionary_free(&placing.files);
    return placing.places;
}
