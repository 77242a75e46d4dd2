include_directories(${PROJECT_SOURCE_DIR}/tests/programs)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-g;-fno-inline;-fno-optimize-sibling-calls>")

add_executable(cpu_work work.c)
add_executable(cpu_work_with_frame_pointers work.c)
target_compile_options(cpu_work_with_frame_pointers PRIVATE -O0 -fno-omit-frame-pointer)
add_executable(cpu_signals signals.c)
add_executable(cpu_churn churn.cpp)
target_compile_definitions(cpu_churn PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
foreach(program cpu_work cpu_work_with_frame_pointers cpu_signals cpu_churn)
  target_link_libraries(${program} PRIVATE MPI::MPI_C Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

# Two libraries that take turns at one address, with frames of different sizes.
foreach(size 16 4000)
  add_library(cpu_plugin_${size} MODULE plugin.cpp)
  target_compile_definitions(cpu_plugin_${size} PRIVATE FRAME_SIZE=${size})
endforeach()

if(RANKTRACE_HAVE_NVCC)
  add_executable(cpu_gaps gaps.cu)
  target_link_libraries(cpu_gaps PRIVATE MPI::MPI_C)
endif()
