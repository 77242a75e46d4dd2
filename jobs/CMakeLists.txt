add_executable(jacobi solver/main.c solver/options.c solver/slab.c solver/cpu_backend.c)
target_link_libraries(jacobi PRIVATE MPI::MPI_C m)

if(RANKTRACE_HAVE_NVCC)
  target_sources(jacobi PRIVATE solver/gpu_backend.c solver/gpu_halo.c solver/kernels.cu)
  target_compile_definitions(jacobi PRIVATE JACOBI_CUDA)
  target_include_directories(jacobi SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  # -lineinfo lets a profiler tie instructions to source lines, and does not change the code.
  target_compile_options(jacobi PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;-Xcompiler=-Wall,-Wextra,-Wshadow>")
  if(RANKTRACE_WERROR)
    target_compile_options(jacobi PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
  endif()
  # NVTX is header-only, and loads a listening tool with dlopen.
  target_link_libraries(jacobi PRIVATE ${CMAKE_DL_LIBS})
endif()
