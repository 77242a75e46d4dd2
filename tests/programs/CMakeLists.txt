# The programs that tests/runs traces. Without inlining, a call site is in the function that a test
# names.
enable_language(CXX)
add_compile_options(-g -fno-inline -fno-optimize-sibling-calls)

foreach(name clock_truth)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE MPI::MPI_C Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
target_include_directories(clock_truth PRIVATE ${PROJECT_SOURCE_DIR}/src)

add_library(skewed_clock MODULE skewed_clock.c)
target_link_libraries(skewed_clock PRIVATE ${CMAKE_DL_LIBS})
