#include "merge/sample_places.h"

#include "core/failure.h"
#include "merge/source_text.h"

#include <string.h>

/* For one rank: the texts of lines that are stored, and the source files that are read. */
enum { TEXT_BUDGET = 4 << 20, FILE_BUDGET = 256 << 20 };

struct placing {
    struct conversion *conversion;
    const struct dictionary *instructions;
    struct sample_place *places;
    struct dictionary files; /* of struct source_file, for all cubins */
    struct ARRAY_OF(struct source_text) texts;
    size_t stored, read;
    bool no_cubin, no_line, changed, over_budget;
};

static const struct source_text *text_of(struct placing *placing, const struct line_table *table,
                                         int32_t file)
{
    const struct source_file *wanted = dictionary_key(&table->files, file);
    int32_t id = dictionary_add(&placing->files, wanted, dictionary_key_size(&table->files, file));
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

static struct placed_line place_line(struct placing *placing, const struct line_table *table,
                                     struct source_line line)
{
    if (!line.line)
        return (struct placed_line){0};
    struct share *share = placing->conversion->share;
    const struct source_file *file = dictionary_key(&table->files, line.file);
    struct placed_line placed = {share_text(share, file->path), line.line, 0};
    const struct source_text *text = text_of(placing, table, line.file);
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
    struct bytes bytes = {0};
    struct line_table table = {0};
    if (cubin_rows_read(placing->conversion->share, cubin, &bytes))
        line_table_read(&table, bytes.at, bytes.count);
    ARRAY_FREE(&bytes);
    for (int32_t id = 0; id < dictionary_count(placing->instructions) && !failure(); id++) {
        struct sample_place *place = &placing->places[id];
        if (place->cubin != cubin)
            continue;
        const struct instruction *at = dictionary_key(placing->instructions, id);
        size_t size;
        const char *name = defined_bytes(&placing->conversion->definitions, at->function, &size);
        const struct line_span *span =
            line_table_find(&table, name, size, (uint64_t)at->symbol, (uint64_t)at->offset);
        if (span) {
            place->own = place_line(placing, &table, span->own);
            place->outer = place_line(placing, &table, span->outer);
        }
        /* The compiler gives a few instructions of its own no line even with -lineinfo. */
        placing->no_line |= !span && !line_table_covers(&table, name, size, (uint64_t)at->symbol);
    }
    line_table_free(&table);
}

static void note_if(const struct placing *placing, bool applies, const char *text)
{
    struct share *share = placing->conversion->share;
    if (applies)
        SHARE_ADD(share, notes, placing->conversion->rank, share_text(share, text));
}

static void explain(const struct placing *placing)
{
    note_if(placing, placing->no_line,
            "some PC samples have no source line: their cubin has no line information; compile "
            "with -lineinfo");
    note_if(placing, placing->no_cubin,
            "some PC samples have no source line: their cubin was loaded before recording began, "
            "or there was no room for it (RANKTRACE_PC_CUBINS)");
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
