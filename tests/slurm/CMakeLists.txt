add_executable(stuck stuck.c)
target_link_libraries(stuck PRIVATE MPI::MPI_C)
