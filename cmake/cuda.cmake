# Finds the two things that a CUDA toolkit gives us. Either may be missing.
#
#   RANKTRACE_HAVE_CUPTI  the headers that GPU recording needs: RANKTRACE_CUPTI_INCLUDE_DIRS.
#                         CUPTI_LIBRARY is only a hint for the loader; nothing of ours links it.
#   RANKTRACE_HAVE_NVCC   the CUDA language is enabled, for the example and the GPU tests.

set(RANKTRACE_HAVE_CUPTI OFF)
set(RANKTRACE_HAVE_NVCC OFF)
if(NOT RANKTRACE_CUDA)
  message(STATUS "ranktrace: RANKTRACE_CUDA is off: this build records MPI only")
  return()
endif()

set(roots ${CUDAToolkit_ROOT} $ENV{CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
find_program(NVCC nvcc HINTS ${roots} PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(NVCC)
  get_filename_component(nvcc_path ${NVCC} REALPATH)
  get_filename_component(nvcc_root ${nvcc_path}/../.. ABSOLUTE)
  list(APPEND roots ${nvcc_root})
endif()
list(APPEND roots /usr/local/cuda)

# CUDA calls the AArch64 of servers sbsa.
string(REPLACE aarch64 sbsa target targets/${CMAKE_SYSTEM_PROCESSOR}-linux)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${roots} PATH_SUFFIXES include ${target}/include)
find_path(CUPTI_INCLUDE_DIR cupti_pcsampling.h HINTS ${roots}
  PATH_SUFFIXES include extras/CUPTI/include ${target}/include)
find_library(CUPTI_LIBRARY NAMES cupti libcupti.so.13 libcupti.so.12 HINTS ${roots}
  PATH_SUFFIXES lib64 lib extras/CUPTI/lib64 ${target}/lib)

set(cuda_version 0)
if(CUDA_INCLUDE_DIR)
  file(STRINGS ${CUDA_INCLUDE_DIR}/cuda.h line REGEX "^#define CUDA_VERSION +[0-9]+")
  string(REGEX MATCH "[0-9]+" cuda_version "${line}")
endif()
if(NOT CUPTI_INCLUDE_DIR OR cuda_version LESS 12000)
  message(STATUS "ranktrace: no CUDA toolkit 12 or later with CUPTI (set CUDAToolkit_ROOT): "
    "this build records MPI only")
  return()
endif()
set(RANKTRACE_HAVE_CUPTI ON)
math(EXPR major "${cuda_version} / 1000")
math(EXPR minor "${cuda_version} % 1000 / 10")
set(RANKTRACE_CUDA_VERSION ${major}.${minor})
set(RANKTRACE_CUPTI_INCLUDE_DIRS ${CUDA_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR})
message(STATUS "ranktrace: recording GPUs with the CUPTI of ${CUPTI_INCLUDE_DIR}")

if(NVCC AND (RANKTRACE_EXAMPLE OR RANKTRACE_TESTS))
  # A toolkit whose nvcc refuses the host compiler must not stop the library from being built.
  file(WRITE ${PROJECT_BINARY_DIR}/nvcc-check.cu "__global__ void kernel() {}\nint main() {}\n")
  if(NOT DEFINED NVCC_STATUS)
    execute_process(COMMAND ${NVCC} -c nvcc-check.cu WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
      RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    set(NVCC_STATUS ${status} CACHE INTERNAL "Exit status of nvcc on an empty kernel")
  endif()
  if(NVCC_STATUS EQUAL 0)
    if(NOT CMAKE_CUDA_COMPILER)
      set(CMAKE_CUDA_COMPILER ${NVCC})
    endif()
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      set(CMAKE_CUDA_ARCHITECTURES 75 80-real 90)
    endif()
    enable_language(CXX)
    enable_language(CUDA)
    set(RANKTRACE_HAVE_NVCC ON)
  else()
    message(STATUS "ranktrace: ${NVCC} cannot compile here: the example will compute on the CPU")
  endif()
endif()
