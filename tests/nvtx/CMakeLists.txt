find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${CUDA_INCLUDE_DIR})
if(NOT NVTX_INCLUDE_DIR)
  message(STATUS "ranktrace: no NVTX headers: the tests of annotations will be skipped")
  return()
endif()
include_directories(SYSTEM ${NVTX_INCLUDE_DIR})
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/tests/programs)

add_executable(annotated annotated.c)
target_link_libraries(annotated PRIVATE MPI::MPI_C Threads::Threads ${CMAKE_DL_LIBS})

# With a copy of NVTX of its own, as every library has.
add_library(annotated_module MODULE annotated_module.cpp)
target_link_libraries(annotated_module PRIVATE ${CMAKE_DL_LIBS})

add_executable(labelled labelled.c)
set_target_properties(labelled PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(labelled PRIVATE -U_GNU_SOURCE -pedantic)

if(RANKTRACE_HAVE_CUPTI)
  add_executable(annotated_mock annotated_mock.c)
  target_link_libraries(annotated_mock PRIVATE mock MPI::MPI_C ${CMAKE_DL_LIBS})
endif()

if(RANKTRACE_HAVE_NVCC)
  add_executable(annotated_gpu annotated_gpu.cu)
  target_link_libraries(annotated_gpu PRIVATE MPI::MPI_C Threads::Threads ${CMAKE_DL_LIBS})
endif()

if(EXISTS ${NVTX_INCLUDE_DIR}/nvtx3/nvToolsExtPayload.h)
  add_executable(with_payloads with_payloads.c)
  target_link_libraries(with_payloads PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS})
endif()
