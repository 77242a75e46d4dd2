# A project of its own, since it needs clang and nothing of MPI, CUDA or HDF5. See .ci/fuzz.
cmake_minimum_required(VERSION 3.18)
project(ranktrace_fuzz LANGUAGES C)
set(CMAKE_C_STANDARD 11)

set(src ${PROJECT_SOURCE_DIR}/../../src)
add_compile_definitions(_GNU_SOURCE RANKTRACE_VERSION="fuzzed")
include_directories(${src} ${src}/../include)
add_compile_options(-gline-tables-only -fno-strict-aliasing -fno-sanitize-recover=all
  -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-coverage=trace-cmp)

file(GLOB sources CONFIGURE_DEPENDS ${src}/core/*.c ${src}/merge/*.c)
add_library(merge STATIC ${sources} ${src}/stack/cubin_lines.c ${src}/stack/demangle.c
  ${src}/stack/left_out.c ${src}/stack/symbols.c)
add_executable(fuzz_merge fuzz_merge.c)
target_link_libraries(fuzz_merge PRIVATE merge ${CMAKE_DL_LIBS})
target_link_options(fuzz_merge PRIVATE -fsanitize=fuzzer,address,undefined)
