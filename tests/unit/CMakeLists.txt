# Each test is built twice: as the product is, and under ASan and UBSan.
find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

# ASan reports null pointers too. GCC's own check of a thread-local address reads the flags of an
# `add` that the linker turns into a `lea`, and so fails at random.
set(sanitizers -fsanitize=address,undefined -fno-sanitize=null -fno-sanitize-recover=all)
get_target_property(sources portable SOURCES)
add_library(portable_sanitized STATIC ${sources})
target_link_libraries(portable_sanitized PUBLIC conventions)
target_compile_options(portable_sanitized PUBLIC ${sanitizers} -O1)
target_link_options(portable_sanitized PUBLIC ${sanitizers})

# NAME.c, and any further sources.
function(add_unit_test name)
  foreach(suffix "" _sanitized)
    add_executable(${name}${suffix} ${name}.c ${ARGN})
    target_include_directories(${name}${suffix} PRIVATE ${PROJECT_SOURCE_DIR}/tests/unit)
    target_include_directories(${name}${suffix} SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
    target_link_libraries(${name}${suffix} PRIVATE portable${suffix} ${CMOCKA_LIBRARY})
    add_test(NAME ${name}${suffix} COMMAND ${name}${suffix})
  endforeach()
endfunction()

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_unit_test(${name})
endforeach()
