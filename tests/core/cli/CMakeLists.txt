add_library(trivet_test_command STATIC command.cpp)
target_link_libraries(trivet_test_command PUBLIC trivet_test_support GTest::gmock)
target_compile_options(trivet_test_command PRIVATE -Og)
add_dependencies(trivet_test_command trivet)

trivet_add_test(command
  SOURCES columns_test.cpp data_test.cpp failure_test.cpp reading_test.cpp triplets_test.cpp usage_test.cpp
  LIBRARIES trivet_test_command
  NEEDS probe.plugins future.plugins clash.plugins kmedoids.serial laplacian.serial single-linkage.serial cut.serial eigen.serial)
