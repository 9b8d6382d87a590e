add_library(distances_driver STATIC driver.cpp gower.cpp)
target_link_libraries(distances_driver PUBLIC trivet_kernels)

trivet_add_plugin(distances SOURCES cpu/pair.cpp cpu/gower_tile.cpp LIBRARIES distances_driver)
if(TRIVET_CUDA)
  trivet_add_plugin(distances BACKENDS cuda SOURCES cuda/pair.cu LIBRARIES distances_driver trivet_kernels_cuda)
endif()
