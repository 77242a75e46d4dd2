# find_package(ranktrace) gives:
#
#   ranktrace::ranktrace  the header ranktrace.h; nothing of ranktrace's is linked
#   ranktrace::command    the `ranktrace` program
#   ranktrace_PRELOAD     the path of the library, for LD_PRELOAD

get_filename_component(_ranktrace_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(ranktrace_PRELOAD "${_ranktrace_prefix}/lib/libranktrace.so")
if(NOT TARGET ranktrace::ranktrace)
  add_library(ranktrace::ranktrace INTERFACE IMPORTED)
  set_target_properties(ranktrace::ranktrace PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_ranktrace_prefix}/include"
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")
  add_executable(ranktrace::command IMPORTED)
  set_target_properties(ranktrace::command PROPERTIES
    IMPORTED_LOCATION "${_ranktrace_prefix}/bin/ranktrace")
endif()
unset(_ranktrace_prefix)
