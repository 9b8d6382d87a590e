# Leaves TRIVET_CUDA on only if CUDA can be compiled and is of use, and otherwise says why it is left out.
# The GPUs to compile for are those that CMAKE_CUDA_ARCHITECTURES or the variable CUDAARCHS names; else, under
# TRIVET_NATIVE, this machine's; else all usual ones.
set(least_capability 75)  # the first whose tensor cores multiply bytes

macro(trivet_leave_cuda_out reason)
  set(TRIVET_CUDA OFF)
  message(STATUS "Trivet: the cuda backend is left out: ${reason}")
  return()
endmacro()

if(NOT TRIVET_CUDA)
  trivet_leave_cuda_out("TRIVET_CUDA is off")
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT "$ENV{CUDAARCHS}" STREQUAL "")
  set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}" CACHE STRING "The GPUs to compile for")
endif()
set(capabilities 75 80 86 89 90 100 120)
if(CMAKE_CUDA_ARCHITECTURES)
  string(REGEX MATCHALL "[0-9]+" named "${CMAKE_CUDA_ARCHITECTURES}")
  foreach(capability IN LISTS named)
    if(capability LESS least_capability)
      message(FATAL_ERROR "Trivet's kernels need the architecture ${least_capability} or later, not ${capability}.")
    endif()
  endforeach()
elseif(TRIVET_NATIVE)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE listing RESULT_VARIABLE status ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" capabilities "${listing}")
  list(TRANSFORM capabilities REPLACE "\\." "")
  if(NOT status EQUAL 0 OR NOT capabilities)
    trivet_leave_cuda_out("nvidia-smi shows no GPU. To build it anyway, name one, as in -DCMAKE_CUDA_ARCHITECTURES=89")
  endif()
  list(SORT capabilities COMPARE NATURAL)
  list(GET capabilities -1 best)
  if(best LESS least_capability)
    trivet_leave_cuda_out("this machine's GPU is sm_${best}, and the kernels need sm_${least_capability} or later")
  endif()
endif()

include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  trivet_leave_cuda_out("no working nvcc was found. Put the CUDA Toolkit's bin folder on the PATH, or set CUDACXX")
endif()
execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --version OUTPUT_VARIABLE banner)
if(banner MATCHES "release ([0-9.]+)" AND CMAKE_MATCH_1 VERSION_LESS 12)
  trivet_leave_cuda_out("${CMAKE_CUDA_COMPILER} is CUDA ${CMAKE_MATCH_1}, and C++20 needs CUDA 12 or later")
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES)
  # Each GPU gets the newest architecture of this toolkit that is not above it. The last also gets PTX, which the
  # driver compiles for later GPUs.
  execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --list-gpu-code OUTPUT_VARIABLE listing)
  string(REGEX MATCHALL "[0-9]+" known "${listing}")
  list(SORT known COMPARE NATURAL ORDER DESCENDING)
  foreach(capability IN LISTS capabilities)
    foreach(architecture IN LISTS known)
      if(architecture LESS_EQUAL capability AND architecture GREATER_EQUAL least_capability)
        list(APPEND CMAKE_CUDA_ARCHITECTURES ${architecture})
        break()
      endif()
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES CMAKE_CUDA_ARCHITECTURES)
  string(REPLACE ";" "-real;" CMAKE_CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
endif()
message(STATUS "Trivet: the cuda backend is built for ${CMAKE_CUDA_ARCHITECTURES}")

enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
# CMake 3.25.1 knows no C++20 flag for nvcc.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
# Static, so that a plugin loads, and can say why it is unusable, on a machine with no NVIDIA driver.
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--extended-lambda>")
