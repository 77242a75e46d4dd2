if(RANKTRACE_HAVE_NVCC)
  add_executable(scenarios scenarios.cu)
  target_compile_options(scenarios PRIVATE -lineinfo)
  add_executable(stress stress.cu)
  add_executable(everything everything.cu everything_log.cu everything_memory.cu
    everything_per_thread.cu everything_ipc.cu)
  set_source_files_properties(everything_per_thread.cu PROPERTIES
    COMPILE_OPTIONS --default-stream=per-thread)
  # Optimising the code that writes its log would only slow the build down.
  target_compile_options(everything PRIVATE -Xcompiler=-O0)
  add_executable(switching_gpu switching.cu)
  target_compile_options(switching_gpu PRIVATE -lineinfo)
  target_include_directories(switching_gpu PRIVATE ${PROJECT_SOURCE_DIR}/include)
  foreach(program scenarios stress everything switching_gpu)
    target_link_libraries(${program} PRIVATE MPI::MPI_C Threads::Threads ${CMAKE_DL_LIBS})
  endforeach()
endif()
