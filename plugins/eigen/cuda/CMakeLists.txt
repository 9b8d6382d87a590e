add_library(trivet_eigen_cuda STATIC cuda_kernels.cu cycle_kernels.cu dense.cu ssor.cu)
target_link_libraries(trivet_eigen_cuda PUBLIC trivet_eigen_driver trivet_kernels_cuda)

trivet_add_plugin(eigen BACKENDS cuda SOURCES pair.cpp LIBRARIES trivet_eigen_cuda)
