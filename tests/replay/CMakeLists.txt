if(NOT RANKTRACE_HAVE_CUPTI)
  return()
endif()
include_directories(SYSTEM ${RANKTRACE_CUPTI_INCLUDE_DIRS})

if(CUPTI_LIBRARY)
  add_library(tap MODULE tap.c)
  target_link_libraries(tap PRIVATE ${CUPTI_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
endif()

# Named as the driver is, so that ranktrace finds it already loaded, with CUPTI's functions in it.
add_library(mock SHARED mock_activities.c mock_callbacks.c mock_driver.c mock_sampling.c)
target_link_libraries(mock PRIVATE Threads::Threads)
set_target_properties(mock PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_executable(player player.c)
target_link_libraries(player PRIVATE mock MPI::MPI_C)
target_link_options(player PRIVATE LINKER:--disable-new-dtags)
set_target_properties(player PROPERTIES ENABLE_EXPORTS ON)
