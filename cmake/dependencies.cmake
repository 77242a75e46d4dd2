# What every build needs, and the libraries that are used where they are present.

find_package(Threads REQUIRED)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C)
find_package(HDF5 1.10.5 REQUIRED COMPONENTS C)

find_path(LIBDW_INCLUDE_DIR elfutils/libdwfl.h)
find_library(LIBDW_LIBRARY dw)
find_library(LIBELF_LIBRARY elf)
if(LIBDW_INCLUDE_DIR AND LIBDW_LIBRARY AND LIBELF_LIBRARY)
  set(RANKTRACE_HAVE_LIBDW ON)
else()
  set(RANKTRACE_HAVE_LIBDW OFF)
  message(STATUS "ranktrace: no libdw (libdw-dev): call sites and PC samples will have a function but no file or line")
endif()
