#include "stack/image_names.h"

#include "core/files.h"
#include "core/journal.h"

#include <stdio.h>
#include <stdlib.h>

/* The kernel's name for a file that has been replaced ends in " (deleted)", so it is not found. */
static void stamp_without_build_id(const struct image *image, const char *path,
                                   char stamp[static BUILD_ID_SIZE])
{
    struct stat status;
    if (stat(path, &status) == 0 &&
        status.st_ctim.tv_sec * INT64_C(1000000000) + status.st_ctim.tv_nsec <= image->met)
        stamp_of_file(&status, stamp);
    else
        snprintf(stamp, BUILD_ID_SIZE, "changed");
}

static void describe(struct image *image, struct module *module)
{
    bool mapped = (!image->build_id[0] || (image->name[0] && image->name[0] != '/')) &&
                  image_at(image->start, false) == image &&
                  path_of_mapping(image->start, module->path) && module->path[0] == '/';
    if (image->build_id[0])
        memcpy(module->build_id, image->build_id, BUILD_ID_SIZE);
    else
        stamp_without_build_id(image, mapped ? module->path : image->name, module->build_id);
    if (!image->name[0])
        path_of_program(module->path);
    else if (image->name[0] == '/' || !mapped)
        snprintf(module->path, sizeof module->path, "%s", image->name);
    image->build = journal_text(module->build_id);
    image->path = journal_text(module->path);
}

void image_name(struct image *image, struct frame_record *frame)
{
    /* Too large for a small thread stack. */
    struct module *module = image->path ? NULL : malloc(sizeof *module);
    if (module)
        describe(image, module);
    free(module);
    frame->module = image->path;
    frame->build_id = image->build;
}
