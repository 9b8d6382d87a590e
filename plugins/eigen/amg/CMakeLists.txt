add_library(trivet_eigen_amg STATIC
  aggregation.cpp amg.cpp block_matrix.cpp cycle.cpp divided.cpp finest.cpp hierarchy.cpp host_kernels.cpp
  host_product.cpp scaling.cpp spectrum.cpp tentative.cpp)
target_link_libraries(trivet_eigen_amg PUBLIC trivet_eigen_driver)
