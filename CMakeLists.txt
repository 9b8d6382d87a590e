cmake_minimum_required(VERSION 3.25)
project(trivet VERSION 0.1.0 DESCRIPTION "Exact clustering, neighbours and eigenpairs" LANGUAGES C CXX)

option(TRIVET_CUDA "Build the CUDA plugins, if the CUDA Toolkit is found" ON)
option(TRIVET_TESTS "Build the tests" ON)

include(cmake/Compiler.cmake)
include(cmake/Cuda.cmake)
include(cmake/Folders.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_subdirectory(sdk)
add_subdirectory(core)
trivet_add_folders(plugins)
include(cmake/Install.cmake)
include(cmake/Package.cmake)
if(TRIVET_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
