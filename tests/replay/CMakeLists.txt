if(NOT RANKTRACE_HAVE_CUPTI)
  return()
endif()
include_directories(SYSTEM ${RANKTRACE_CUPTI_INCLUDE_DIRS})

set(cupti ${PROJECT_SOURCE_DIR}/src/cupti)
add_unit_test(test_buffers ${cupti}/buffers.c ${cupti}/record_prefetch.c)

if(CUPTI_LIBRARY)
  add_library(tap MODULE tap.c)
  target_link_libraries(tap PRIVATE ${CUPTI_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
endif()

# N(api, function) for each callback that the headers know.
set(names "/* Generated from CUPTI's headers. Do not edit. */\n#define CALLBACK_NAMES(N)")
foreach(header cupti_runtime_cbid.h cupti_driver_cbid.h)
  file(STRINGS ${CUPTI_INCLUDE_DIR}/${header} lines REGEX "_TRACE_CBID__*cu")
  foreach(line IN LISTS lines)
    string(REGEX MATCH "CUPTI_([A-Z]+)_TRACE_CBID_([A-Za-z0-9_]+)" found "${line}")
    string(APPEND names " N(${CMAKE_MATCH_1}, ${CMAKE_MATCH_2})")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT callback_names.h CONTENT "${names}\n")

# Named as the driver is, so that ranktrace finds it already loaded, with CUPTI's functions in it.
file(GLOB mock_sources CONFIGURE_DEPENDS mock_*.c)
add_library(mock SHARED ${mock_sources})
target_include_directories(mock PUBLIC . PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(mock SYSTEM INTERFACE ${RANKTRACE_CUPTI_INCLUDE_DIRS})
target_link_libraries(mock PUBLIC Threads::Threads)
target_link_options(mock INTERFACE LINKER:--disable-new-dtags)
set_target_properties(mock PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_library(paced OBJECT paced.c)

foreach(name player forms stories switching)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE mock MPI::MPI_C)
endforeach()
target_link_libraries(switching PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(switching PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(forms PRIVATE -Wno-missing-field-initializers)
target_link_libraries(player PRIVATE paced)
set_target_properties(player PROPERTIES ENABLE_EXPORTS ON)
