find_package(Eigen3 REQUIRED NO_MODULE)

# Apart from the tests, so that it is optimised.
add_library(trivet_eigen_reference STATIC reference.cpp)
target_link_libraries(trivet_eigen_reference PUBLIC trivet_test_support PRIVATE Eigen3::Eigen)
target_compile_options(trivet_eigen_reference PRIVATE -O1)

trivet_add_test(eigen SOURCES cases_test.cpp methods_test.cpp parts_test.cpp
  LIBRARIES trivet_eigen_reference trivet_eigen_cpu trivet_files NEEDS eigen.plugins)
