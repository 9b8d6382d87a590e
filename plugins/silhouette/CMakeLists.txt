add_library(silhouette_driver STATIC driver.cpp)
target_link_libraries(silhouette_driver PUBLIC trivet_kernels)

trivet_add_plugin(silhouette SOURCES cpu/pair.cpp LIBRARIES silhouette_driver)
if(TRIVET_CUDA)
  trivet_add_plugin(silhouette BACKENDS cuda SOURCES cuda/pair.cpp LIBRARIES silhouette_driver trivet_kernels_cuda)
endif()
