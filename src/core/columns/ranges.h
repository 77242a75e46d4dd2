/* The columns of the tables of annotations. core/tables.h gives the notation. */
#ifndef RANKTRACE_CORE_COLUMNS_RANGES_H
#define RANKTRACE_CORE_COLUMNS_RANGES_H

/* clang-format off */
#define ANNOTATION_COLUMNS(C) \
    C(name,          TEXT,   none,   "The message; may be empty.") \
    C(abridged,      FLAG,   none,   "1 if the name is not the whole message, because the rank had too many different ones (RANKTRACE_NVTX_NAMES).") \
    C(domain,        TEXT,   none,   "The domain's name; empty for the default domain.") \
    C(parent,        EVENT,  ranges, "The innermost range, of any domain, that its thread had pushed when it began; or -1.") \
    C(category,      LONG,   none,   "The category's number, or 0.") \
    C(category_name, TEXT,   none,   "The last name that the category was given in this domain; may be empty.") \
    C(color,         LONG,   none,   "0xAARRGGBB, or -1.") \
    C(payload_type,  TEXT,   none,   "uint64, int64, uint32, int32, double or float; other for one whose value is not kept; empty for none.") \
    C(payload,       LONG,   none,   "An integer payload, otherwise 0. A uint64 keeps its bits, so from 2^63 on it reads as negative.") \
    C(payload_real,  DOUBLE, none,   "A double or float payload, otherwise 0.")

#define COLUMNS_ranges(C) SPAN_COLUMNS(C) ANNOTATION_COLUMNS(C) \
    C(depth,      INT,  none, "For a pushed range its level within its thread and domain, from 0; -1 for a started one.") \
    C(end_thread, INT,  none, "The thread that ended it, or -1 if none did.") \
    C(gpu_start,  TIME, none, "The first start of the GPU work that was launched inside it, or -1.") \
    C(gpu_end,    TIME, none, "The last end of that work, or -1.") \
    C(gpu_count,  LONG, none, "How many kernels, copies and memsets that is: those that its thread launched while it was open, or any thread of the rank if another ended it.")

#define COLUMNS_marks(C) OWNER_COLUMN(C) \
    C(thread, INT,  none, "The thread's number within its rank.") \
    C(start,  TIME, none, "When it was made.") \
    C(end,    TIME, none, "The same time.") \
    ANNOTATION_COLUMNS(C)
/* clang-format on */

#endif
