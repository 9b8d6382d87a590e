# The CUDA code, compiled for the host by the C++ compiler alone; see docs/internals/gpu.md. The target
# `emulator` builds every plugin into emulator/, where only a test that names that folder finds them.

# The sanitizers cannot follow a change of stack.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  function(trivet_add_gpu_test)
  endfunction()
  return()
endif()

# Kernels are too slow to test unless they are optimised.
add_library(trivet_emulator SHARED fiber.cpp memory.cpp runtime.cpp settings.cpp tensor_core.cpp threads.cpp)
target_include_directories(trivet_emulator PUBLIC include)
target_compile_options(trivet_emulator PRIVATE -O3 -fcf-protection=none $<$<BOOL:${TRIVET_NATIVE}>:-march=native>)
target_link_options(trivet_emulator PRIVATE "LINKER:-Bsymbolic-functions" "LINKER:-z,nodelete")
set_target_properties(trivet_emulator PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/emulator/private")

# Compiles the target's .cu files as C++, with the emulator's headers in place of the real ones.
function(trivet_emulate target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cu$")
  set(options -include "${PROJECT_SOURCE_DIR}/tests/emulator/language.hpp" -fno-strict-aliasing
    -Wno-unknown-pragmas -Wno-sign-compare)
  set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "${options}")
  target_include_directories(${target} BEFORE PRIVATE "${PROJECT_SOURCE_DIR}/tests/emulator/include")
  target_compile_options(${target} PRIVATE -O2)
endfunction()

function(trivet_add_emulated_plugin name)
  trivet_add_plugin(emulated_${name} BACKENDS cuda DIRECTORY "${CMAKE_BINARY_DIR}/emulator" ${ARGN})
  trivet_emulate(emulated_${name}.cuda.objects)
  set_target_properties(emulated_${name}.cuda PROPERTIES OUTPUT_NAME ${name}.cuda)
  add_dependencies(emulator emulated_${name}.cuda)
endfunction()

set(plugins "${PROJECT_SOURCE_DIR}/plugins")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${plugins}" "${plugins}/lib/*.cpp" "${plugins}/lib/*.cu")
list(FILTER sources INCLUDE REGEX "/cuda/")
list(TRANSFORM sources PREPEND "${plugins}/")
add_library(trivet_kernels_emulator SHARED ${sources})
trivet_emulate(trivet_kernels_emulator)
target_link_libraries(trivet_kernels_emulator PUBLIC trivet_kernels trivet_emulator)
target_link_options(trivet_kernels_emulator PRIVATE "LINKER:-Bsymbolic-functions" "LINKER:-z,nodelete")
set_target_properties(trivet_kernels_emulator PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/emulator/private" VISIBILITY_INLINES_HIDDEN ON)

add_custom_target(emulator)
get_target_property(libraries device.openmp.objects LINK_LIBRARIES)
trivet_add_emulated_plugin(device SOURCES "${plugins}/devices/cuda.cpp" LIBRARIES ${libraries} trivet_emulator)

# Every plugins/NAME/cuda is a pair, and finds its driver among the libraries of the CPU's pair.
file(GLOB folders RELATIVE "${plugins}" "${plugins}/*/cuda")
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH name)
  string(REPLACE "_" "-" name ${name})
  file(GLOB sources CONFIGURE_DEPENDS "${plugins}/${folder}/*.cpp" "${plugins}/${folder}/*.cu")
  get_target_property(libraries ${name}.serial.objects LINK_LIBRARIES)
  trivet_add_emulated_plugin(${name} SOURCES ${sources} LIBRARIES ${libraries} trivet_kernels_emulator)
endforeach()
trivet_add_emulated_plugin(extension.search
  SOURCES "${plugins}/neighbors/extension/search.cpp" "${plugins}/neighbors/extension/cuda/engine.cpp"
  LIBRARIES neighbors_driver trivet_kernels_emulator)

# trivet_add_gpu_test(NAME [PAIR algorithm] SOURCES ... [LIBRARIES ...]) is for tests that call CUDA code directly.
# It builds test_NAME_emulator and, with CUDA, test_NAME_cuda. TRIVET_GPU_BACKEND tells them which they are.
function(trivet_add_gpu_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PAIR" "SOURCES;LIBRARIES")
  set(code_emulator trivet_kernels_emulator)
  set(code_cuda trivet_kernels_cuda)
  if(arg_PAIR)
    set(code_emulator emulated_${arg_PAIR}.cuda.objects)
    set(code_cuda ${arg_PAIR}.cuda.objects)
  endif()
  set(backends emulator)
  if(TRIVET_CUDA)
    list(APPEND backends cuda)
  endif()
  foreach(backend IN LISTS backends)
    trivet_add_test(${name}_${backend} SOURCES ${arg_SOURCES} LIBRARIES ${arg_LIBRARIES} ${code_${backend}}
      NEEDS emulated_device.cuda)
    target_compile_definitions(test_${name}_${backend} PRIVATE "TRIVET_GPU_BACKEND=\"${backend}\"")
  endforeach()
endfunction()
