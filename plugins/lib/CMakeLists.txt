# What several algorithms share, as two private libraries. Files under a cuda/ folder go into the second.
# Linear algebra is a third, which only the steps that use it link.
file(GLOB_RECURSE cpu_sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp *.cu)
set(cuda_sources ${cpu_sources})
set(linalg_sources ${cpu_sources})
list(FILTER cpu_sources EXCLUDE REGEX "(^|/)cuda/|^linalg/")
list(FILTER linalg_sources INCLUDE REGEX "^linalg/")
list(FILTER cuda_sources INCLUDE REGEX "(^|/)cuda/")

function(trivet_add_private_library name)
  add_library(${name} SHARED ${ARGN})
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${TRIVET_PRIVATE_DIRECTORY}" VISIBILITY_INLINES_HIDDEN ON)
  target_link_options(${name} PRIVATE "LINKER:-Bsymbolic-functions" "LINKER:-z,nodelete")
endfunction()

trivet_add_private_library(trivet_kernels ${cpu_sources})
target_link_libraries(trivet_kernels PUBLIC trivet::sdk hwy::hwy fmt::fmt)
target_compile_definitions(trivet_kernels PUBLIC ${TRIVET_SIMD_DEFINITIONS})

add_library(trivet_linalg STATIC ${linalg_sources})
target_link_libraries(trivet_linalg PUBLIC trivet_kernels)

if(TRIVET_CUDA)
  trivet_add_private_library(trivet_kernels_cuda ${cuda_sources})
  target_link_libraries(trivet_kernels_cuda PUBLIC trivet_kernels CUDA::cudart_static)
endif()
