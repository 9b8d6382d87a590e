trivet_add_plugin(eigen BACKENDS cuda SOURCES chebyshev.cu cuda_kernels.cu cycle_kernels.cu dense.cu pair.cpp ssor.cu
  LIBRARIES trivet_eigen_driver trivet_kernels_cuda)
