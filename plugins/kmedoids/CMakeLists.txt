add_library(kmedoids_driver STATIC
  bounds.cpp build.cpp clustering.cpp contest.cpp driver.cpp grid.cpp problem.cpp solver.cpp swap.cpp)
target_link_libraries(kmedoids_driver PUBLIC trivet_kernels)

trivet_add_plugin(kmedoids
  SOURCES cpu/cpu_kernels.cpp cpu/grid_tiles.cpp cpu/medoid_sieve.cpp cpu/pair.cpp cpu/simd_kernels.cpp
    cpu/stored_tiles.cpp
  LIBRARIES kmedoids_driver)
if(TRIVET_CUDA)
  trivet_add_plugin(kmedoids BACKENDS cuda SOURCES cuda/pair.cu LIBRARIES kmedoids_driver trivet_kernels_cuda)
endif()
