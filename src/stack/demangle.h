/* C++ names as the programmer wrote them, by the C++ runtime's own demangler. One thread. */
#ifndef RANKTRACE_STACK_DEMANGLE_H
#define RANKTRACE_STACK_DEMANGLE_H

/* The caller frees it. NULL if the name is not mangled, or the machine has no libstdc++. */
char *demangle(const char *name);

#endif
