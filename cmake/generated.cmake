# The source files that are derived from the machine's own MPI and CUDA headers.

# Writes the wrappers and mpi_functions.h, and sets mpi_include_dirs.
function(generate_mpi_wrappers folder)
  set(pmpi ${PROJECT_SOURCE_DIR}/src/pmpi)
  set(dirs ${MPI_C_INCLUDE_DIRS})
  list(TRANSFORM dirs PREPEND -I OUTPUT_VARIABLE flags)
  file(GLOB generator CONFIGURE_DEPENDS ${pmpi}/generator/*.py)
  file(CONFIGURE OUTPUT ${folder}/include_mpi.h CONTENT "#include <mpi.h>\n")
  add_custom_command(
    OUTPUT ${folder}/wrappers.c ${folder}/fortran_wrappers.c ${folder}/mpi_functions.h
    COMMAND ${CMAKE_C_COMPILER} -E -P ${flags} ${folder}/include_mpi.h -o ${folder}/mpi.i
    COMMAND ${Python3_EXECUTABLE} -B ${pmpi}/generator/generate.py ${folder}/mpi.i
      ${pmpi}/functions.txt ${folder}
    DEPENDS ${generator} ${pmpi}/functions.txt
    COMMENT "Generating the MPI wrappers"
    VERBATIM)
  set(mpi_include_dirs ${dirs} PARENT_SCOPE)
endfunction()

# Writes cuda_errors.h: E(is of the runtime, name, code) for each error.
function(generate_cuda_errors folder)
  file(STRINGS ${CUDA_INCLUDE_DIR}/driver_types.h runtime REGEX "^ *cudaError[A-Za-z0-9]+ *= *[0-9]+")
  file(STRINGS ${CUDA_INCLUDE_DIR}/cuda.h driver REGEX "^ *CUDA_ERROR_[A-Z0-9_]+ *= *[0-9]+")
  set(text "/* Generated from the CUDA headers. Do not edit. */\n#define CUDA_ERRORS(E)")
  foreach(line IN LISTS runtime driver)
    if(line MATCHES "^ *(cudaError[A-Za-z0-9]+) *= *([0-9]+)")
      string(APPEND text " E(true, ${CMAKE_MATCH_1}, ${CMAKE_MATCH_2})")
    elseif(line MATCHES "^ *(CUDA_ERROR_[A-Z0-9_]+) *= *([0-9]+)")
      string(APPEND text " E(false, ${CMAKE_MATCH_1}, ${CMAKE_MATCH_2})")
    endif()
  endforeach()
  file(CONFIGURE OUTPUT ${folder}/cuda_errors.h CONTENT "${text}\n")
endfunction()
