#ifndef RANKTRACE_TESTS_READER_H
#define RANKTRACE_TESTS_READER_H

int read_byte(int fd);

#endif
