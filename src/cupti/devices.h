/* The GPUs that this process can see, by the ordinals that CUPTI's records use. */
#ifndef RANKTRACE_CUPTI_DEVICES_H
#define RANKTRACE_CUPTI_DEVICES_H

#include <stdbool.h>

enum { UUID_TEXT_SIZE = 41 };

/* Whether the program has initialised the driver, and that has found a GPU. */
bool devices_are_known(void);

/* These four need a driver that the program has initialised. Any thread of the program. */
void devices_describe(void);
int device_attribute(int device, int which);
bool device_memory_at(const void *address);
bool device_uuid(int ordinal, char text[static UUID_TEXT_SIZE]);

/* Why the program has no GPU to use, or NULL if it seems to have one. */
const char *devices_absence(void);

#endif
