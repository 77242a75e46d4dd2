# The workloads and floors that ./run compares ranktrace with.

add_executable(bench_mpi timer.c mpi_workload.c)
target_link_libraries(bench_mpi PRIVATE MPI::MPI_C)

add_executable(bench_stack timer.c stack_workload.c)
target_link_libraries(bench_stack PRIVATE MPI::MPI_C)

add_library(mpi_floor MODULE mpi_floor.c)
target_link_libraries(mpi_floor PRIVATE MPI::MPI_C)

if(RANKTRACE_HAVE_NVCC)
  add_executable(bench_launch timer.c launch_workload.cu)
  target_link_libraries(bench_launch PRIVATE MPI::MPI_C)
  add_executable(bench_launch_call timer.c launch_workload.cu)
  target_compile_definitions(bench_launch_call PRIVATE BY_FUNCTION)
  target_link_libraries(bench_launch_call PRIVATE MPI::MPI_C)
  add_executable(bench_detached timer.c launch_workload.cu)
  target_compile_definitions(bench_detached PRIVATE DETACHED)
  target_include_directories(bench_detached PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(bench_detached PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS})
endif()

if(RANKTRACE_HAVE_CUPTI AND CUPTI_LIBRARY)
  add_library(launch_floor MODULE launch_floor.c)
  target_include_directories(launch_floor SYSTEM PRIVATE ${RANKTRACE_CUPTI_INCLUDE_DIRS})
  target_link_libraries(launch_floor PRIVATE MPI::MPI_C ${CUPTI_LIBRARY})
endif()
