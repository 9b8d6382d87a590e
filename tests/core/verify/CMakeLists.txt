# Its faults are for `verify` to find, not the sanitizers.
add_compile_options($<$<COMPILE_LANGUAGE:C>:-fno-sanitize=all>)
set(folder "${CMAKE_BINARY_DIR}/test_plugins/faulty")
trivet_add_plugin(faulty BACKENDS serial SOURCES faulty.c DIRECTORY "${folder}")
trivet_add_plugin(faulty BACKENDS openmp SOURCES faulty.c DIRECTORY "${folder}")
trivet_add_plugin(device BACKENDS faulty SOURCES faulty.c DIRECTORY "${folder}")
trivet_add_plugin(breaker BACKENDS serial SOURCES breaker.c DIRECTORY "${folder}")
target_compile_definitions(faulty.openmp.objects PRIVATE TWIN)

add_library(faulty.leaky MODULE faulty.c)
target_link_libraries(faulty.leaky PRIVATE trivet::sdk)
set_target_properties(faulty.leaky PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${folder}/leaky" OUTPUT_NAME faulty.serial)

trivet_add_test(verify SOURCES verify_test.cpp LIBRARIES trivet_test_command
  NEEDS breaker.plugins faulty.plugins faulty.leaky future.plugins ${TRIVET_ALL_PLUGINS})
