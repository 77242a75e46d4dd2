/* Deflates by libdeflate, if the machine has it. It searches harder than deflate.h, and so serves
 * the chunks that have no constant plane to skip, such as those of cubins. One thread at a time. */
#ifndef RANKTRACE_MERGE_LIBRARY_DEFLATE_H
#define RANKTRACE_MERGE_LIBRARY_DEFLATE_H

#include "core/array.h"
#include "merge/planes.h"

/* Replaces the contents of `out` with a zlib stream of padded planes. False if they are not for
 * it, or it cannot be had. */
bool library_deflate(const struct planes *planes, struct bytes *out);

#endif
