add_unit_test(test_route members.c)
add_unit_test(test_gathering members.c)
add_unit_test(test_links members.c generated_job.c)

if(RANKTRACE_HAVE_CUPTI)
  add_executable(sharing sharing.c)
  target_link_libraries(sharing PRIVATE mock MPI::MPI_C)
endif()
