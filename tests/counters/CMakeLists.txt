if(NOT RANKTRACE_HAVE_CUPTI)
  return()
endif()

if(RANKTRACE_HAVE_NVCC)
  add_executable(counted_gpu counted_gpu.cu)
  target_link_libraries(counted_gpu PRIVATE MPI::MPI_C Threads::Threads)
endif()

# A CUPTI from before the counters: the mock as it is without a real library behind it.
get_target_property(mock_sources mock SOURCES)
add_library(old_cupti MODULE ${mock_sources})
target_include_directories(old_cupti PRIVATE ../replay ${PROJECT_BINARY_DIR}/tests/replay)
target_include_directories(old_cupti SYSTEM PRIVATE ${RANKTRACE_CUPTI_INCLUDE_DIRS})

if(CUPTI_LIBRARY AND EXISTS ${CUPTI_INCLUDE_DIR}/cupti_pmsampling.h)
  # One of CUPTI's headers includes this one of C++, and uses nothing of it.
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/tests/replay/string CONTENT "")
  target_compile_definitions(mock PRIVATE REAL_CUPTI="${CUPTI_LIBRARY}")
  add_executable(counted_mock counted_mock.c)
  target_link_libraries(counted_mock PRIVATE mock MPI::MPI_C ${CMAKE_DL_LIBS})
  target_include_directories(counted_mock PRIVATE ${PROJECT_SOURCE_DIR}/include)
endif()
