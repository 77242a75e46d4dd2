# What is installed, and where. Nothing installed names the prefix, so it can be moved. A wheel is
# the same tree, and the Python package once more in site-packages.

set(prefix "")
set(bin bin)
if(SKBUILD)
  set(prefix ${SKBUILD_DATA_DIR}/)
  set(bin ${SKBUILD_SCRIPTS_DIR})
  set(packages ranktrace)
  install(PROGRAMS ranktrace-python DESTINATION ${bin})
endif()
if(NOT SKBUILD_STATE STREQUAL editable)
  list(APPEND packages ${prefix}lib/ranktrace/python/ranktrace)
  install(DIRECTORY ../scripts/ranktrace DESTINATION ${prefix}lib/ranktrace/python
    PATTERN __pycache__ EXCLUDE)
endif()

if(cannot_record)
  install(PROGRAMS analyses-alone.sh DESTINATION ${bin} RENAME ranktrace)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/cannot_record.txt "${cannot_record}\n")
  foreach(package IN LISTS packages)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cannot_record.txt DESTINATION ${package})
  endforeach()
else()
  set(program $<TARGET_FILE:command>)
  install(TARGETS command DESTINATION ${bin})
  set(libs ${prefix}lib)
  if(SKBUILD_STATE STREQUAL wheel)
    list(APPEND libs ranktrace/spare/lib) # see path_in_installation
  endif()
  foreach(lib IN LISTS libs)
    install(TARGETS ranktrace DESTINATION ${lib})
    install(TARGETS writer symbolizer DESTINATION ${lib}/ranktrace)
  endforeach()

  include(CMakePackageConfigHelpers)
  write_basic_package_version_file(ranktrace-config-version.cmake
    COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
  install(FILES ranktrace-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/ranktrace-config-version.cmake
    DESTINATION ${prefix}lib/cmake/ranktrace)
  install(DIRECTORY ../include/ DESTINATION ${prefix}include)
endif()

file(GLOB_RECURSE help_sources CONFIGURE_DEPENDS manuals/* ../scripts/ranktrace/*.py)
set(man_page ${CMAKE_CURRENT_BINARY_DIR}/ranktrace.1)
set(completion ${CMAKE_CURRENT_BINARY_DIR}/ranktrace.bash)
add_custom_command(OUTPUT ${man_page} ${completion}
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts ${Python3_EXECUTABLE} -B
    ${CMAKE_CURRENT_SOURCE_DIR}/manuals/generate.py ${man_page} ${completion} ${program}
  DEPENDS ${help_sources} ${program}
  COMMENT "Generating the man page and the shell completion"
  VERBATIM)
add_custom_target(manuals ALL DEPENDS ${man_page} ${completion})

install(FILES ${man_page} DESTINATION ${prefix}share/man/man1)
install(FILES ${completion} DESTINATION ${prefix}share/bash-completion/completions RENAME ranktrace)
if(NOT SKBUILD)
  install(FILES modulefile DESTINATION share/modulefiles/ranktrace RENAME ${PROJECT_VERSION})
  install(FILES ../LICENSE ../README.md DESTINATION share/doc/ranktrace)
  install(DIRECTORY ../docs DESTINATION share/doc/ranktrace)
endif()
