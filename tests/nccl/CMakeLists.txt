if(NOT RANKTRACE_HAVE_CUPTI)
  return()
endif()

foreach(version 1 2 3 4 5 6)
  add_library(nccl-profiler-witness${version} MODULE witness.c)
  target_compile_definitions(nccl-profiler-witness${version} PRIVATE VERSION=${version})
endforeach()

add_executable(stand_in stand_in.c)
target_link_libraries(stand_in PRIVATE mock MPI::MPI_C ${CMAKE_DL_LIBS})

if(RANKTRACE_HAVE_NVCC)
  add_executable(known_operations known_operations.cu)
  target_link_libraries(known_operations PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS})
endif()
