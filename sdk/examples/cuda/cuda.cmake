set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "The GPUs to compile for")
enable_language(CUDA)
trivet_add_plugin(${PROJECT_NAME} BACKENDS cuda SOURCES cuda.cu)
