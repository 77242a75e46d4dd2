if(RANKTRACE_HAVE_NVCC)
  add_executable(scenarios scenarios.cu)
  target_link_libraries(scenarios PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS})
endif()
