# Builds the algorithm in the current folder: its driver from the folder's own sources, as FOLDER_driver; the
# serial, openmp and tbb pairs from cpu/; and the cuda pair from cuda/.
function(trivet_add_algorithm name)
  string(REPLACE "-" "_" driver ${name}_driver)
  file(GLOB driver_sources CONFIGURE_DEPENDS *.cpp)
  file(GLOB cpu_sources CONFIGURE_DEPENDS cpu/*.cpp)
  file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cpp cuda/*.cu)
  add_library(${driver} STATIC ${driver_sources})
  target_link_libraries(${driver} PUBLIC trivet_kernels)
  trivet_add_plugin(${name} SOURCES ${cpu_sources} LIBRARIES ${driver})
  if(TRIVET_CUDA)
    trivet_add_plugin(${name} BACKENDS cuda SOURCES ${cuda_sources} LIBRARIES ${driver} trivet_kernels_cuda)
  endif()
endfunction()
