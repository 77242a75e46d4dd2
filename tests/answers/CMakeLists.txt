# Without inlining, a call site is in the function that a test names.
add_executable(delays delays.c)
target_compile_options(delays PRIVATE -fno-inline -fno-optimize-sibling-calls
  $<$<C_COMPILER_ID:GNU>:-Wno-stringop-overflow>)
target_link_libraries(delays PRIVATE MPI::MPI_C)

if(RANKTRACE_HAVE_NVCC)
  add_executable(slow_kernels slow_kernels.cu)
  target_link_libraries(slow_kernels PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS})
endif()
