# find_package(trivet [COMPONENTS drivers]) gives:
#   trivet_add_plugin   builds and installs a plugin
#   trivet::sdk         the headers that a plugin sees
#   trivet::host        the library that runs pipelines
#   trivet::command     the `trivet` program
#   TRIVET_PREFIX       where this Trivet lies; it finds the plugins that are installed there
# and, with `drivers`, the built-in algorithms' drivers, such as trivet::kmedoids_driver.
cmake_path(SET TRIVET_PREFIX NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../..")
include("${CMAKE_CURRENT_LIST_DIR}/TrivetAddPlugin.cmake")

# CMake 3.25.1 knows no C++20 flag for nvcc.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)

if(NOT TARGET trivet::sdk)
  include("${CMAKE_CURRENT_LIST_DIR}/trivetSdk.cmake")
  # A fused multiply-add changes the last bit of a sum, and then backends disagree.
  set_target_properties(trivet::sdk PROPERTIES
    INTERFACE_COMPILE_FEATURES cxx_std_20
    INTERFACE_COMPILE_OPTIONS
      "$<$<COMPILE_LANGUAGE:C,CXX>:-ffp-contract=off>;$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>")

  add_library(trivet::host SHARED IMPORTED)
  set_target_properties(trivet::host PROPERTIES
    IMPORTED_LOCATION "${TRIVET_PREFIX}lib/libtrivet.so" IMPORTED_SONAME libtrivet.so
    INTERFACE_INCLUDE_DIRECTORIES "${TRIVET_PREFIX}include" INTERFACE_LINK_LIBRARIES trivet::sdk)

  add_executable(trivet::command IMPORTED)
  set_target_properties(trivet::command PROPERTIES IMPORTED_LOCATION "${TRIVET_PREFIX}bin/trivet")
endif()

if(drivers IN_LIST trivet_FIND_COMPONENTS)
  if(NOT EXISTS "${CMAKE_CURRENT_LIST_DIR}/trivetDrivers.cmake")
    set(trivet_FOUND FALSE)
    set(trivet_NOT_FOUND_MESSAGE "The Trivet in ${TRIVET_PREFIX} was installed without its drivers.")
    return()
  endif()
  include(CMakeFindDependencyMacro)
  find_dependency(fmt)
  find_dependency(hwy)
  find_dependency(Eigen3 NO_MODULE)
  include("${CMAKE_CURRENT_LIST_DIR}/trivetDrivers.cmake")
endif()
