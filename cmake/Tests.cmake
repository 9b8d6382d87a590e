# The tests are no part of the default build. ctest builds the target `tests` before it lists them.
enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)

add_custom_target(tests)
trivet_list_targets("${PROJECT_SOURCE_DIR}/tests" targets)
add_dependencies(tests ${targets})

include(ProcessorCount)
ProcessorCount(cores)
file(CONFIGURE OUTPUT build_tests.cmake CONTENT [[
execute_process(COMMAND "@CMAKE_COMMAND@" --build "@CMAKE_BINARY_DIR@" --target all tests --parallel @cores@
  COMMAND_ERROR_IS_FATAL ANY)
]] @ONLY)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${CMAKE_BINARY_DIR}/build_tests.cmake")
