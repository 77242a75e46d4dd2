# The programs that tests/runs traces. Without inlining, a call site is in the function that a test
# names.
add_compile_options(-g -fno-inline -fno-optimize-sibling-calls)
# GCC takes MPICH's MPI_STATUSES_IGNORE, which is the address 1, for an array of no size.
add_compile_options($<$<COMPILE_LANG_AND_ID:C,GNU>:-Wno-stringop-overflow>)

foreach(name clock_truth collectives lifetimes messages own_hdf5 shuffled threads)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE MPI::MPI_C Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
target_include_directories(clock_truth PRIVATE ${PROJECT_SOURCE_DIR}/src)

add_library(skewed_clock MODULE skewed_clock.c)
target_link_libraries(skewed_clock PRIVATE ${CMAKE_DL_LIBS})

target_include_directories(own_hdf5 SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
target_link_libraries(own_hdf5 PRIVATE ${HDF5_C_LIBRARIES})

add_executable(exceptions exceptions.cpp)
target_compile_definitions(exceptions PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(exceptions PRIVATE MPI::MPI_C)

add_library(messages_plugin MODULE messages.c)
target_link_libraries(messages_plugin PRIVATE MPI::MPI_C)
add_executable(plugin_host plugin_host.c)
target_link_libraries(plugin_host PRIVATE ${CMAKE_DL_LIBS})
