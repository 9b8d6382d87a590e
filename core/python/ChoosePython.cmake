# Finds the Python that Python_EXECUTABLE names, with its own headers. FindPython alone would keep the headers of
# the Python that this build folder was first configured with, and find_package its nanobind.
if(NOT "${Python_EXECUTABLE}" STREQUAL "${TRIVET_LAST_PYTHON}")
  get_cmake_property(stale CACHE_VARIABLES)
  list(FILTER stale INCLUDE REGEX "^(_Python_|nanobind_DIR$)")
  foreach(variable IN LISTS stale)
    unset(${variable} CACHE)
  endforeach()
  set(TRIVET_LAST_PYTHON "${Python_EXECUTABLE}" CACHE INTERNAL "")
endif()
find_package(Python 3.11 COMPONENTS Interpreter Development.Module QUIET)
