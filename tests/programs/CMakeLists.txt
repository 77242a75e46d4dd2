# The programs that tests/runs traces. Without inlining, a call site is in the function that a test
# names.
add_compile_options(-fno-inline -fno-optimize-sibling-calls)
# GCC takes MPICH's MPI_STATUSES_IGNORE, which is the address 1, for an array of no size.
add_compile_options($<$<COMPILE_LANG_AND_ID:C,GNU>:-Wno-stringop-overflow>)

foreach(name call_paths clock_truth collectives communicators corners files hangs lifetimes messages mpi4
    own_hdf5 pauses shuffled threads windows)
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

add_library(fortran_partner OBJECT fortran_partner.c)
target_link_libraries(fortran_partner PRIVATE MPI::MPI_C)

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  # Left to itself, CMake would take the system's default MPI, which need not be the one for C.
  string(REGEX REPLACE "mpicc([^/]*)$" "mpif90\\1" sibling "${MPI_C_COMPILER}")
  if(NOT sibling STREQUAL MPI_C_COMPILER AND EXISTS "${sibling}")
    set(MPI_Fortran_COMPILER ${sibling} CACHE FILEPATH "MPI compiler for Fortran")
  endif()
  find_package(MPI QUIET COMPONENTS Fortran)
endif()

function(add_fortran_program interface available)
  if(NOT MPI_Fortran_FOUND OR NOT ${available})
    message(STATUS "ranktrace: no Fortran compiler can use ${interface}: its tests will be skipped")
    return()
  endif()
  string(TOUPPER USE_${interface} selector)
  add_executable(fortran_${interface} fortran.F90)
  target_compile_definitions(fortran_${interface} PRIVATE ${selector})
  target_compile_options(fortran_${interface} PRIVATE
    "$<$<Fortran_COMPILER_ID:GNU>:-ffree-line-length-none;${ARGN}>")
  target_link_libraries(fortran_${interface} PRIVATE fortran_partner MPI::MPI_Fortran)
endfunction()

# Without interfaces, gfortran objects to buffers of different shapes for one function.
add_fortran_program(mpif_h MPI_Fortran_HAVE_F77_HEADER -std=legacy -w)
add_fortran_program(mpi MPI_Fortran_HAVE_F90_MODULE -std=legacy -w)
add_fortran_program(mpi_f08 MPI_Fortran_HAVE_F08_MODULE)

if(MPI_Fortran_FOUND AND MPI_Fortran_HAVE_F90_MODULE)
  add_executable(hang_in_fortran hang_in_fortran.F90)
  target_link_libraries(hang_in_fortran PRIVATE MPI::MPI_Fortran)
endif()
