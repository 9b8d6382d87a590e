# The serial file serves every backend that works in host memory.
trivet_add_plugin(extension.search BACKENDS serial SOURCES search.cpp cpu_engine.cpp LIBRARIES neighbors_driver)
if(TRIVET_CUDA)
  trivet_add_plugin(extension.search BACKENDS cuda SOURCES search.cpp cuda/engine.cpp
    LIBRARIES neighbors_driver trivet_kernels_cuda)
endif()
