# An ordinary interpreter cannot load a module that was built with a sanitizer.
if(NOT TARGET trivet_python OR CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()
get_directory_property(python DIRECTORY "${PROJECT_SOURCE_DIR}/core/python" DEFINITION Python_EXECUTABLE)
execute_process(COMMAND "${python}" -c "import importlib.util as u; exit(not all(map(u.find_spec, ['pytest', 'pandas', 'sklearn'])))"
  RESULT_VARIABLE lacking)
# One process, since importing pandas and scikit-learn takes longer than most files of tests.
add_test(NAME python.package COMMAND "${python}" -B -m pytest -q -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(python.package PROPERTIES ENVIRONMENT "PYTHONPATH=${CMAKE_BINARY_DIR}/python" TIMEOUT 600)
if(lacking)
  message(STATUS "Trivet: the Python tests need pytest, pandas and scikit-learn, and are disabled")
  set_tests_properties(python.package PROPERTIES DISABLED ON)
endif()
