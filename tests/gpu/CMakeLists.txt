if(NOT TARGET emulator)
  return()
endif()

trivet_add_test(on_emulator SOURCES choice_test.cpp faults_test.cu memory_test.cpp work_test.cpp
  LIBRARIES trivet_kernels_emulator hard_points trivet_eigen_reference NEEDS emulator ${TRIVET_ALL_PLUGINS})
trivet_emulate(test_on_emulator)
target_compile_options(test_on_emulator PRIVATE -O0)

trivet_add_gpu_test(copies SOURCES copies_test.cpp)

trivet_add_test(gpu_jobs SOURCES jobs_test.cpp LIBRARIES trivet_test_command NEEDS emulator ${TRIVET_ALL_PLUGINS})

add_test(NAME gpu.architectures COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}"
  "-DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/architectures" -P "${CMAKE_CURRENT_SOURCE_DIR}/architectures_test.cmake")
