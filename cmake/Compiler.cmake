set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the layout of an installed one, and can be moved.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
set(TRIVET_PRIVATE_DIRECTORY "${CMAKE_BINARY_DIR}/lib/trivet/private")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

find_program(TRIVET_CCACHE ccache)
if(TRIVET_CCACHE)
  foreach(language C CXX CUDA)
    # Without this setting, ccache keeps nothing that uses a precompiled header.
    set(CMAKE_${language}_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros "${TRIVET_CCACHE}")
  endforeach()
endif()

# A fused multiply-add would change the last bit of a distance, and so the order of neighbours.
set(host_options -ffp-contract=off -fno-math-errno -fno-semantic-interposition
  -Wall -Wextra -Wno-missing-field-initializers)
list(JOIN host_options "," host_options_for_nvcc)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:${host_options}>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${host_options_for_nvcc}>")
include_directories("${PROJECT_SOURCE_DIR}")
