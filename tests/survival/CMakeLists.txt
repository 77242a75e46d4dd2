add_executable(victim victim.c)
target_link_libraries(victim PRIVATE MPI::MPI_C Threads::Threads)
if(RANKTRACE_HAVE_CUPTI)
  target_compile_definitions(victim PRIVATE WITH_MOCK)
  target_link_libraries(victim PRIVATE mock)
endif()

add_library(odd_disk MODULE odd_disk.c)
target_link_libraries(odd_disk PRIVATE ${CMAKE_DL_LIBS})

# Only compiled here, for the warnings and the linters. .ci/fuzz builds it with libFuzzer.
add_library(fuzz_target OBJECT ../fuzz/fuzz_merge.c)
target_link_libraries(fuzz_target PRIVATE conventions)
