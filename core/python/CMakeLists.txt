# The Python package. In the build tree it is python/trivet. In a wheel, it is the install prefix itself.
include(ChoosePython.cmake)
if(Python_FOUND)
  execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT nanobind_ROOT)
  if(SKBUILD OR CMAKE_REQUIRE_FIND_PACKAGE_nanobind)
    message(FATAL_ERROR "The Python package needs Python 3.11 or later, its headers and nanobind")
  endif()
  message(STATUS "Trivet: Python's headers or nanobind were not found, so the Python package is left out")
  return()
endif()
find_package(nanobind CONFIG REQUIRED)

set(package "${CMAKE_BINARY_DIR}/python/trivet")
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(trivet_python NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(trivet_python PRIVATE trivet_host Threads::Threads)
set_target_properties(trivet_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${package}")

file(MAKE_DIRECTORY "${package}")
file(CREATE_LINK ../../bin "${package}/bin" SYMBOLIC)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/trivet" trivet/*.py trivet/*.pyi trivet/py.typed)
foreach(module IN LISTS modules)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/trivet/${module}" "${package}/${module}" SYMBOLIC)
endforeach()

if(SKBUILD)
  trivet_install_binary(trivet_python . "$ORIGIN/lib" python)
endif()
