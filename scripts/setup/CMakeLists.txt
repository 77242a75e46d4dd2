# Looks for the libraries as the real build does, and lists those found in the file `found`.
# Asking CMake and not the package manager lets modules, Spack and conda count.
cmake_minimum_required(VERSION 3.18)
project(ranktrace_probe LANGUAGES C)

file(WRITE ${PROJECT_BINARY_DIR}/found "")
function(report name)
  if(${ARGN})
    file(APPEND ${PROJECT_BINARY_DIR}/found "${name}\n")
  endif()
endfunction()

find_package(MPI COMPONENTS C)
report(mpi MPI_C_FOUND AND MPIEXEC_EXECUTABLE)

find_package(HDF5 1.10.5 COMPONENTS C)
report(hdf5 HDF5_FOUND)

find_path(LIBDW_INCLUDE_DIR elfutils/libdwfl.h)
find_library(LIBDW_LIBRARY dw)
report(libdw LIBDW_INCLUDE_DIR AND LIBDW_LIBRARY)

find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(CMOCKA_PC cmocka)
endif()
find_path(CMOCKA_INCLUDE_DIR cmocka.h HINTS ${CMOCKA_PC_INCLUDE_DIRS} ENV CPATH)
find_library(CMOCKA_LIBRARY cmocka HINTS ${CMOCKA_PC_LIBRARY_DIRS} ENV LIBRARY_PATH)
report(cmocka CMOCKA_INCLUDE_DIR AND CMOCKA_LIBRARY)
