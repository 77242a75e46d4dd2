# The build folder is laid out as an installation is: bin/, lib/ and lib/ranktrace/.
set(private_folder ${PROJECT_BINARY_DIR}/lib/ranktrace)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated} ${private_folder}/python)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# Rows and records are read through the struct of the columns that they share.
add_library(conventions INTERFACE)
target_include_directories(conventions INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} ${generated}
  ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(conventions INTERFACE RANKTRACE_VERSION="${PROJECT_VERSION}")
target_compile_options(conventions INTERFACE -fno-strict-aliasing -ftls-model=initial-exec)
target_link_libraries(conventions INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

# Everything that knows neither MPI, CUDA nor HDF5.
file(GLOB portable_sources CONFIGURE_DEPENDS core/*.c stack/*.c merge/*.c)
add_library(portable STATIC ${portable_sources})
target_link_libraries(portable PUBLIC conventions)

include(${PROJECT_SOURCE_DIR}/cmake/generated.cmake)
generate_mpi_wrappers(${generated})
file(GLOB library_sources CONFIGURE_DEPENDS pmpi/*.c lifecycle/*.c)
add_library(ranktrace SHARED ${library_sources} ${generated}/mpi_functions.h
  ${generated}/wrappers.c ${generated}/fortran_wrappers.c)
target_link_libraries(ranktrace PRIVATE portable)
target_compile_definitions(ranktrace PRIVATE RANKTRACE_HAVE_CUPTI=$<BOOL:${RANKTRACE_HAVE_CUPTI}>)
target_include_directories(ranktrace SYSTEM PRIVATE ${mpi_include_dirs})
target_link_options(ranktrace PRIVATE LINKER:-z,defs LINKER:-z,nodelete
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/lifecycle/exports.map)
set_target_properties(ranktrace PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

file(GLOB nvtx_sources CONFIGURE_DEPENDS cupti/nvtx*.c)
add_library(gpu_absent OBJECT cupti/gpu_absent.c ${nvtx_sources})
target_link_libraries(gpu_absent PRIVATE conventions)
if(RANKTRACE_HAVE_CUPTI)
  generate_cuda_errors(${generated})
  file(GLOB gpu_sources CONFIGURE_DEPENDS cupti/*.c)
  list(FILTER gpu_sources EXCLUDE REGEX "gpu_absent.c$")
  add_library(gpu OBJECT ${gpu_sources})
  target_link_libraries(gpu PUBLIC portable)
  target_include_directories(gpu SYSTEM PUBLIC ${RANKTRACE_CUPTI_INCLUDE_DIRS})
  target_compile_definitions(gpu PRIVATE
    CUPTI_BUILT_WITH="$<$<BOOL:${CUPTI_LIBRARY}>:${CUPTI_LIBRARY}>")
  target_link_libraries(ranktrace PRIVATE gpu)
else()
  target_link_libraries(ranktrace PRIVATE gpu_absent)
endif()

add_executable(writer merge/writer/main.c merge/writer/draft.c merge/writer/trace_file.c)
target_include_directories(writer SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
target_link_libraries(writer PRIVATE portable ${HDF5_C_LIBRARIES})
if(HDF5_IS_PARALLEL)
  target_link_libraries(writer PRIVATE MPI::MPI_C)
endif()

add_executable(symbolizer stack/symbolizer/main.c stack/symbolizer/debug_info.c
  stack/symbolizer/cubin.c)
target_link_libraries(symbolizer PRIVATE portable)
if(RANKTRACE_HAVE_LIBDW)
  target_compile_definitions(symbolizer PRIVATE RANKTRACE_HAVE_LIBDW)
  target_include_directories(symbolizer SYSTEM PRIVATE ${LIBDW_INCLUDE_DIR})
  target_link_libraries(symbolizer PRIVATE ${LIBDW_LIBRARY} ${LIBELF_LIBRARY})
endif()
set_target_properties(writer symbolizer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${private_folder})

file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(command ${command_sources})
target_link_libraries(command PRIVATE portable)
target_compile_definitions(command PRIVATE RANKTRACE_HAVE_CUPTI=$<BOOL:${RANKTRACE_HAVE_CUPTI}>)
# Only to name their versions.
set_source_files_properties(cli/built_for.c PROPERTIES COMPILE_DEFINITIONS
  "RANKTRACE_HDF5_VERSION=\"${HDF5_VERSION}\";RANKTRACE_CUDA_VERSION=\"${RANKTRACE_CUDA_VERSION}\"")
target_include_directories(command SYSTEM PRIVATE ${mpi_include_dirs})
if(RANKTRACE_HAVE_LIBDW)
  target_compile_definitions(command PRIVATE RANKTRACE_HAVE_LIBDW)
endif()
if(RANKTRACE_HAVE_CUPTI)
  target_sources(command PRIVATE cupti/vendor.c cupti/profiler_api.c cupti/metrics.c)
  target_include_directories(command SYSTEM PRIVATE ${RANKTRACE_CUPTI_INCLUDE_DIRS})
  target_compile_definitions(command PRIVATE $<TARGET_PROPERTY:gpu,COMPILE_DEFINITIONS>)
endif()
set_target_properties(command PROPERTIES OUTPUT_NAME ranktrace
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

file(CREATE_LINK ${PROJECT_SOURCE_DIR}/scripts/ranktrace ${private_folder}/python/ranktrace SYMBOLIC)
