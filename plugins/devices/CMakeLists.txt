find_package(TBB REQUIRED)

trivet_add_plugin(device BACKENDS serial SOURCES serial.cpp)
trivet_add_plugin(device BACKENDS openmp SOURCES openmp.cpp LIBRARIES OpenMP::OpenMP_CXX)
trivet_add_plugin(device BACKENDS tbb SOURCES tbb.cpp LIBRARIES TBB::tbb)
if(TRIVET_CUDA)
  trivet_add_plugin(device BACKENDS cuda SOURCES cuda.cpp LIBRARIES CUDA::cudart_static OpenMP::OpenMP_CXX)
endif()
