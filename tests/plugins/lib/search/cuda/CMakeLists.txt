if(TRIVET_CUDA)
  trivet_add_test(search_cuda SOURCES bounds_test.cpp engine_test.cpp LIBRARIES hard_points trivet_kernels_cuda)
endif()
