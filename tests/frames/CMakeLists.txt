# What the Python programs of these tests load with ctypes, and a program that embeds Python.
add_compile_options(-fno-inline -fno-optimize-sibling-calls)

add_library(frames_caller MODULE caller.c)
target_link_libraries(frames_caller PRIVATE MPI::MPI_C Threads::Threads)

add_library(frames_lines MODULE ${PROJECT_SOURCE_DIR}/src/stack/python_lines.c)
target_include_directories(frames_lines PRIVATE ${PROJECT_SOURCE_DIR}/src)

add_executable(frames_host host.c)
target_link_libraries(frames_host PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS})
