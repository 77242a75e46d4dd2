/* Says in the journal which file an image came from, so that the merge can tell whether the file
 * that it finds is the one that ran. Any thread. */
#ifndef RANKTRACE_STACK_IMAGE_NAMES_H
#define RANKTRACE_STACK_IMAGE_NAMES_H

#include "core/records.h"
#include "stack/images.h"

/* Fills in `module` and `build_id`. The image may have been unloaded. */
void image_name(struct image *image, struct frame_record *frame);

#endif
