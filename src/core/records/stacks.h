/* The records of call stacks, in the journal. core/records.h gives the notation. */
#ifndef RANKTRACE_CORE_RECORDS_STACKS_H
#define RANKTRACE_CORE_RECORDS_STACKS_H

/* clang-format off */
#define RECORD_frame(F)         F(UNSIGNED, id) F(UNSIGNED, parent) F(UNSIGNED, module) F(UNSIGNED, build_id) F(UNSIGNED, offset) \
                                F(UNSIGNED, origin) F(UNSIGNED, function) F(UNSIGNED, file) F(UNSIGNED, line)
#define RECORD_site(F)          F(UNSIGNED, id) F(UNSIGNED, table) F(UNSIGNED, name) F(UNSIGNED, success) F(UNSIGNED, frame)
/* clang-format on */

enum frame_origin {
    FRAME_NATIVE,     /* it has a module, a build id and an offset */
    FRAME_OF_PYTHON,  /* it has a function, a file and a line */
    FRAME_BORROWED,   /* the same, of another thread */
    FRAME_FOR_MISSING /* stands where a stack was cut */
};

#endif
