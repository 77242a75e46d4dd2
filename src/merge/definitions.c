#include "merge/definitions.h"

#include "core/failure.h"
#include "stack/demangle.h"

const void *defined_bytes(const struct definitions *definitions, int64_t text, size_t *size)
{
    *size = (uint64_t)text < definitions->texts.count ? definitions->texts.at[text].size : 0;
    return *size ? (const void *)(definitions->bytes.at + definitions->texts.at[text].offset) : "";
}

int32_t defined_string(struct definitions *definitions, int64_t text)
{
    size_t size;
    const void *bytes = defined_bytes(definitions, text, &size);
    if (size == 0)
        return 0;
    struct defined_text *defined = &definitions->texts.at[text];
    if (!defined->string)
        defined->string = strings_add(&definitions->share->strings, bytes, size);
    return defined->string;
}

int32_t defined_function(struct definitions *definitions, int64_t text)
{
    size_t size;
    const char *bytes = defined_bytes(definitions, text, &size);
    if (size == 0)
        return 0;
    struct defined_text *defined = &definitions->texts.at[text];
    if (!defined->demangled) {
        char *name = strndup(bytes, size);
        char *readable = name ? demangle(name) : NULL;
        defined->demangled =
            readable ? share_text(definitions->share, readable) : defined_string(definitions, text);
        free(readable);
        free(name);
    }
    return defined->demangled;
}

int32_t defined_stack(const struct definitions *definitions, int64_t id)
{
    return (uint64_t)id < definitions->frames.count ? definitions->frames.at[id] - 1 : -1;
}

static void add_text(struct definitions *definitions, const struct record *record)
{
    if (!ARRAY_REACH(&definitions->texts, record->text.id))
        return;
    struct defined_text *text = &definitions->texts.at[record->text.id];
    if (text->offset + text->size != definitions->bytes.count)
        *text = (struct defined_text){.offset = definitions->bytes.count};
    if (bytes_append(&definitions->bytes, record->tail, (size_t)record->text.size))
        text->size += (size_t)record->text.size;
}

static void add_frame(struct definitions *definitions, const struct frame_record *frame)
{
    struct frame_key key = {defined_stack(definitions, frame->parent),
                            defined_string(definitions, frame->module),
                            defined_string(definitions, frame->build_id),
                            frame->offset,
                            (int32_t)frame->origin,
                            defined_string(definitions, frame->function),
                            defined_string(definitions, frame->file),
                            (int32_t)frame->line};
    if (ARRAY_REACH(&definitions->frames, frame->id))
        definitions->frames.at[frame->id] =
            dictionary_add(&definitions->share->frames, &key, sizeof key) + 1;
}

static void add_site(struct definitions *definitions, const struct site_record *site)
{
    if ((site->table == TABLE_mpi_calls || site->table == TABLE_cuda_calls) &&
        ARRAY_REACH(&definitions->sites, site->id))
        definitions->sites.at[site->id] = (struct site){
            (enum table)site->table, defined_string(definitions, site->name),
            defined_string(definitions, site->success), defined_stack(definitions, site->frame)};
}

static bool add_metadata(struct definitions *definitions, struct metadata_record pair)
{
    size_t at = 0;
    while (at < definitions->metadata.count && definitions->metadata.at[at].key != pair.key)
        at++;
    if (!ARRAY_REACH(&definitions->metadata, at))
        return false;
    definitions->metadata.at[at] = pair;
    return true;
}

/* Ids count up, and each takes some bytes of the journal, so its size bounds them. */
static bool define(struct definitions *definitions, const struct record *record, uint64_t id_limit)
{
    bool has_id =
        record->kind == KIND_text || record->kind == KIND_frame || record->kind == KIND_site;
    if (has_id && (record->fields[0] == 0 || (uint64_t)record->fields[0] > id_limit))
        return false;
    switch (record->kind) {
    case KIND_text:
        add_text(definitions, record);
        return true;
    case KIND_frame:
        add_frame(definitions, &record->frame);
        return true;
    case KIND_site:
        add_site(definitions, &record->site);
        return true;
    case KIND_note:
        return ARRAY_PUSH(&definitions->notes, defined_string(definitions, record->note.text));
    case KIND_device:
        return ARRAY_PUSH(&definitions->devices, record->device);
    case KIND_process:
        definitions->process = record->process;
        return true;
    case KIND_metadata:
        return add_metadata(definitions, record->metadata);
    case KIND_cuda_versions:
        definitions->cuda = record->cuda_versions;
        return true;
    default:
        return ARRAY_PUSH(&definitions->others, *record);
    }
}

void definitions_read(struct definitions *definitions, struct share *share,
                      const struct spool_reader *spool)
{
    *definitions = (struct definitions){.share = share};
    if (spool->blocks.count == 0 || spool->blocks.at[0].lane != SPOOL_JOURNAL_LANE) {
        definitions->damaged = true;
        return;
    }
    struct record_reader reader = {.blocks = block_stream_at(spool, 0)};
    uint64_t id_limit = SPOOL_BLOCK_SIZE;
    for (size_t i = 0; i < reader.blocks.end; i++)
        id_limit += spool->blocks.at[i].size;
    struct record record;
    while (!failure() && record_read(&reader, &record))
        definitions->damaged |= !define(definitions, &record, id_limit);
    definitions->damaged |=
        reader.blocks.gap || !(reader.blocks.has_ended || spool_may_lag(&spool->header));
    block_stream_free(&reader.blocks);
}

void definitions_free(struct definitions *definitions)
{
    ARRAY_FREE(&definitions->bytes);
    ARRAY_FREE(&definitions->texts);
    ARRAY_FREE(&definitions->frames);
    ARRAY_FREE(&definitions->sites);
    ARRAY_FREE(&definitions->devices);
    ARRAY_FREE(&definitions->others);
    ARRAY_FREE(&definitions->notes);
    ARRAY_FREE(&definitions->metadata);
}
