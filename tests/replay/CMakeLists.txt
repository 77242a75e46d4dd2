if(NOT RANKTRACE_HAVE_CUPTI)
  return()
endif()
include_directories(SYSTEM ${RANKTRACE_CUPTI_INCLUDE_DIRS})

if(CUPTI_LIBRARY)
  add_library(tap MODULE tap.c)
  target_link_libraries(tap PRIVATE ${CUPTI_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
endif()
