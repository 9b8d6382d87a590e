cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, Debug or RelWithDebInfo")
project(@NAME@ LANGUAGES CXX)

find_package(trivet REQUIRED HINTS "@PREFIX@")
# Unless you name another prefix, the plugins are installed where that Trivet finds them.
if(CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT)
  set(CMAKE_INSTALL_PREFIX "${TRIVET_PREFIX}" CACHE PATH "The plugins go into lib/trivet here" FORCE)
endif()

trivet_add_plugin(@NAME@ BACKENDS serial openmp tbb SOURCES cpu.cpp)

enable_testing()
set(plugins --plugin-dir "${PROJECT_BINARY_DIR}/lib/trivet")
add_test(NAME verify COMMAND trivet::command verify @NAME@ ${plugins})
add_test(NAME pipeline COMMAND trivet::command run "${PROJECT_SOURCE_DIR}/pipeline.toml" ${plugins})
set_tests_properties(pipeline PROPERTIES PASS_REGULAR_EXPRESSION "longest 13[^.0-9]")
