# Leaves TRIVET_CUDA on only if CUDA can be compiled.
include(CheckLanguage)
if(TRIVET_CUDA)
  check_language(CUDA)
endif()
if(NOT TRIVET_CUDA OR NOT CMAKE_CUDA_COMPILER)
  set(TRIVET_CUDA OFF)
  message(STATUS "Trivet: building without CUDA, so the cuda backend is left out")
  return()
endif()

set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "GPU architectures: each gets machine code and PTX")
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
# CMake 3.25.1 knows no C++20 flag for nvcc.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
# Static, so that a plugin loads, and can say why it is unusable, on a machine with no NVIDIA driver.
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--extended-lambda>")
