add_library(kmedoids_driver STATIC
  build.cpp clustering.cpp driver.cpp gain_bounds.cpp grid.cpp problem.cpp solver.cpp swap.cpp swap_search.cpp)
target_link_libraries(kmedoids_driver PUBLIC trivet_kernels)

trivet_add_plugin(kmedoids
  SOURCES cpu/grid_tiles.cpp cpu/medoid_filter.cpp cpu/pair.cpp cpu/simd_kernels.cpp cpu/stored_tiles.cpp
  LIBRARIES kmedoids_driver)
if(TRIVET_CUDA)
  trivet_add_plugin(kmedoids BACKENDS cuda SOURCES cuda/pair.cu LIBRARIES kmedoids_driver trivet_kernels_cuda)
endif()
