# The workloads and floors that ./run compares ranktrace with.

add_library(bench_timer OBJECT timer.c)
target_link_libraries(bench_timer PUBLIC MPI::MPI_C Threads::Threads)

add_executable(bench_mpi mpi_workload.c)
target_link_libraries(bench_mpi PRIVATE bench_timer)

add_library(idle_mpi SHARED idle_mpi.c)
target_link_libraries(idle_mpi PRIVATE MPI::MPI_C)
add_executable(bench_idle_mpi mpi_workload.c)
target_link_libraries(bench_idle_mpi PRIVATE idle_mpi bench_timer)

add_executable(bench_stack stack_workload.c)
target_link_libraries(bench_stack PRIVATE bench_timer)

add_library(mpi_floor MODULE mpi_floor.c)
target_link_libraries(mpi_floor PRIVATE conventions MPI::MPI_C)

if(RANKTRACE_HAVE_NVCC)
  add_executable(bench_launch launch_workload.cu)
  target_link_libraries(bench_launch PRIVATE bench_timer)
  add_executable(bench_launch_call launch_workload.cu)
  target_compile_definitions(bench_launch_call PRIVATE BY_FUNCTION)
  target_link_libraries(bench_launch_call PRIVATE bench_timer)
  add_executable(bench_detached launch_workload.cu)
  target_compile_definitions(bench_detached PRIVATE DETACHED)
  target_include_directories(bench_detached PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(bench_detached PRIVATE bench_timer ${CMAKE_DL_LIBS})
endif()

if(RANKTRACE_HAVE_CUPTI AND CUPTI_LIBRARY)
  add_library(launch_floor MODULE launch_floor.c)
  target_include_directories(launch_floor SYSTEM PRIVATE ${RANKTRACE_CUPTI_INCLUDE_DIRS})
  target_link_libraries(launch_floor PRIVATE MPI::MPI_C ${CUPTI_LIBRARY})
endif()

add_subdirectory(scale)
