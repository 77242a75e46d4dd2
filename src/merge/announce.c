#include "merge/announce.h"

#include "core/message.h"
#include "core/notes.h"
#include "merge/union.h"

#include <inttypes.h>

void announce_notes(const struct link *link)
{
    struct dictionary own = {0};
    struct dictionary_union all = {0};
    notes_take(&own);
    union_gather(link, &all, &own);
    for (size_t id = 0; link->member == 0 && id < all.holders.count; id++) {
        const char *text = dictionary_key(&all.keys, (int32_t)id);
        if (note_was_said(text))
            continue;
        if (all.holders.at[id] == link->members)
            say("%s.", text);
        else
            say("on %" PRId64 " of %d ranks, %s.", all.holders.at[id], link->members, text);
    }
    union_free(&all);
    dictionary_free(&own);
}
