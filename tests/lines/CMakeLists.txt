if(NOT RANKTRACE_HAVE_NVCC)
  return()
endif()

set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu)
set(cubins)
macro(add_cubin name)
  add_custom_command(OUTPUT ${name}.cubin DEPENDS kernels.cu inlined.cuh
    COMMAND ${CMAKE_CUDA_COMPILER} -cubin ${ARGN} ${kernels} -o ${name}.cubin)
  list(APPEND cubins ${name}.cubin)
endmacro()
# Old architectures keep their addends in the line table, and new ones in the relocations.
add_cubin(lines -arch=sm_90 -lineinfo)
add_cubin(turing -arch=sm_75 -lineinfo)
add_cubin(debug -arch=sm_80 -G)
add_cubin(bare -arch=sm_90)
add_custom_target(cubins ALL DEPENDS ${cubins})

# Never built: it tells the linters how to compile the file.
add_library(kernels_as_object OBJECT EXCLUDE_FROM_ALL kernels.cu)

add_executable(sampled sampled.c)
target_link_libraries(sampled PRIVATE mock MPI::MPI_C)

# A cached object would carry the time that its source had when it was first compiled.
add_executable(workloads workloads.cu)
target_compile_options(workloads PRIVATE -lineinfo)
target_link_libraries(workloads PRIVATE MPI::MPI_C Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(workloads PROPERTIES CUDA_COMPILER_LAUNCHER "")
