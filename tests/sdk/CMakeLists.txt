# The layout is checked as this is compiled.
trivet_add_test(sdk SOURCES parallel_test.cpp abi_layout.c)

trivet_add_test(runner SOURCES runner_test.cpp LIBRARIES trivet_host NEEDS knn.serial)
target_include_directories(test_runner PRIVATE "${PROJECT_SOURCE_DIR}/core/embed/include")

trivet_add_test(installed SOURCES installed_test.cpp LIBRARIES trivet_test_command NEEDS ${TRIVET_ALL_PLUGINS})
# Under the sanitizers, what links Trivet's libraries needs their flags.
target_compile_definitions(test_installed PRIVATE
  "CMAKE_PROGRAM=\"${CMAKE_COMMAND}\"" "BUILD_FLAGS=\"${CMAKE_CXX_FLAGS}\"" "NVCC=\"$<$<BOOL:${TRIVET_CUDA}>:${CMAKE_CUDA_COMPILER}>\"")
