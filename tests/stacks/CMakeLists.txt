# These programs are optimised and have no frame pointers, as real ones do.
add_compile_options($<$<NOT:$<COMPILE_LANGUAGE:CUDA>>:-O2>
  $<$<NOT:$<COMPILE_LANGUAGE:CUDA>>:-fno-optimize-sibling-calls>)
add_compile_definitions(OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

# Two libraries whose code lies alike, with frames of different sizes.
foreach(bytes 256 4096)
  add_library(relay_${bytes} MODULE relay.c)
  target_compile_definitions(relay_${bytes} PRIVATE FRAME_BYTES=${bytes} RELAY=relay_${bytes})
  target_link_libraries(relay_${bytes} PRIVATE MPI::MPI_C)
endforeach()

add_executable(test_unwind test_unwind.c)
target_include_directories(test_unwind PRIVATE ../unit)
target_include_directories(test_unwind SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
target_link_libraries(test_unwind PRIVATE portable ${CMOCKA_LIBRARY})
target_link_options(test_unwind PRIVATE LINKER:--wrap=dlsym)
target_compile_definitions(test_unwind PRIVATE
  SMALL_RELAY="$<TARGET_FILE:relay_256>" LARGE_RELAY="$<TARGET_FILE:relay_4096>")
add_dependencies(test_unwind relay_256 relay_4096)
foreach(hidden nothing unw_backtrace _dl_find_object)
  add_test(NAME test_unwind_without_${hidden} COMMAND test_unwind)
  set_tests_properties(test_unwind_without_${hidden} PROPERTIES ENVIRONMENT HIDDEN=${hidden})
endforeach()

foreach(name paths paths_split paths_without_tables)
  add_executable(${name} paths.c)
  target_link_libraries(${name} PRIVATE MPI::MPI_C Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
target_compile_options(paths_split PRIVATE -gsplit-dwarf)
target_compile_options(paths_without_tables PRIVATE -fno-asynchronous-unwind-tables
  -fno-unwind-tables -fomit-frame-pointer)

add_executable(paths_cxx paths.cpp)
target_link_libraries(paths_cxx PRIVATE MPI::MPI_C)

if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  find_package(MPI QUIET COMPONENTS Fortran)
endif()
if(MPI_Fortran_FOUND AND MPI_Fortran_HAVE_F08_MODULE)
  foreach(interface mpi mpi_f08)
    add_executable(paths_${interface} paths.F90)
    target_compile_definitions(paths_${interface} PRIVATE INTERFACE=${interface})
    target_link_libraries(paths_${interface} PRIVATE MPI::MPI_Fortran)
    set_target_properties(paths_${interface} PROPERTIES
      Fortran_MODULE_DIRECTORY modules_${interface})
  endforeach()
endif()

if(RANKTRACE_HAVE_NVCC)
  foreach(linkage Static Shared)
    string(TOLOWER ${linkage} name)
    string(TOUPPER ${linkage} type)
    add_library(launches_${name} OBJECT two_paths.cu)
    target_link_libraries(launches_${name} PUBLIC MPI::MPI_C)
    add_executable(two_paths_${name})
    target_link_libraries(two_paths_${name} PRIVATE launches_${name})
    set_target_properties(two_paths_${name} PROPERTIES CUDA_RUNTIME_LIBRARY ${linkage})

    add_library(runtime_${name} ${type} runtime.c)
    target_link_libraries(runtime_${name} PUBLIC mock)
    set_target_properties(runtime_${name} PROPERTIES OUTPUT_NAME cudart
      LIBRARY_OUTPUT_DIRECTORY stand_in ARCHIVE_OUTPUT_DIRECTORY stand_in)
    add_executable(two_paths_mock_${name})
    target_link_libraries(two_paths_mock_${name} PRIVATE launches_${name} runtime_${name})
    set_target_properties(two_paths_mock_${name} PROPERTIES CUDA_RUNTIME_LIBRARY None)
  endforeach()
  set(cuda_folders ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
  list(FILTER cuda_folders EXCLUDE REGEX "stubs")
  set_property(TARGET two_paths_shared APPEND PROPERTY BUILD_RPATH ${cuda_folders})
  # As in the unoptimised host code that nvcc makes by default, each stub has its own frame.
  target_compile_options(launches_shared PRIVATE -Xcompiler=-fno-inline,-fno-optimize-sibling-calls)
endif()
