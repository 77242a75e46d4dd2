# The programs of `run scale`.

add_executable(scale_ring ring.c)
target_link_libraries(scale_ring PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS})
set_target_properties(scale_ring PROPERTIES ENABLE_EXPORTS ON)

add_executable(scale_spools generate_spools.c)
target_link_libraries(scale_spools PRIVATE portable)

# One folder below the build's own, as bin/ is: from there it finds the writer.
add_executable(scale_chunks place_chunks.c)
target_link_libraries(scale_chunks PRIVATE portable)
set_target_properties(scale_chunks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
