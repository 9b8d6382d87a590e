# The layout is checked as this is compiled.
trivet_add_test(sdk SOURCES parallel_test.cpp abi_layout.c)

# released/trivet/abi.h is that of Trivet 0.1.0, and never changes.
set(folder "${CMAKE_BINARY_DIR}/test_plugins/sdk")
trivet_add_plugin(sums BACKENDS serial SOURCES released/sums.c DIRECTORY "${folder}")
trivet_add_plugin(device BACKENDS released SOURCES ../core/plugin/toy_device.c DIRECTORY "${folder}/released")
trivet_add_plugin(probe BACKENDS released SOURCES ../core/plugin/probe.c DIRECTORY "${folder}/released")
add_executable(released_host released/host.c)
target_link_libraries(released_host PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(released_host PRIVATE -Wno-unused-parameter)
foreach(target sums.serial.objects device.released.objects probe.released.objects released_host)
  target_include_directories(${target} BEFORE PRIVATE released)
endforeach()
trivet_add_plugin(outliers BACKENDS serial SOURCES "${PROJECT_SOURCE_DIR}/sdk/examples/c/outliers.c" DIRECTORY "${folder}")
trivet_add_test(growth SOURCES growth_test.cpp search_test.cpp LIBRARIES trivet_test_command
  NEEDS sums.plugins probe.plugins outliers.plugins extension.search.plugins neighbors.serial released_host)

trivet_add_test(runner SOURCES runner_test.cpp LIBRARIES trivet_host NEEDS knn.serial)
target_include_directories(test_runner PRIVATE "${PROJECT_SOURCE_DIR}/core/embed/include")

trivet_add_test(installed SOURCES installed_test.cpp LIBRARIES trivet_test_command NEEDS ${TRIVET_ALL_PLUGINS})
# Under the sanitizers, what links Trivet's libraries needs their flags.
target_compile_definitions(test_installed PRIVATE
  "CMAKE_PROGRAM=\"${CMAKE_COMMAND}\"" "BUILD_FLAGS=\"${CMAKE_CXX_FLAGS}\"" "NVCC=\"$<$<BOOL:${TRIVET_CUDA}>:${CMAKE_CUDA_COMPILER}>\"")
