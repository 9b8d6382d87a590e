find_package(Eigen3 REQUIRED NO_MODULE)

# Apart from the tests, so that it is optimised.
add_library(trivet_eigen_reference STATIC reference.cpp)
target_link_libraries(trivet_eigen_reference PUBLIC trivet_test_support PRIVATE Eigen3::Eigen)
target_compile_options(trivet_eigen_reference PRIVATE -O1)

trivet_add_test(eigen SOURCES preconditioners/amg_test.cpp cases_test.cpp dense_test.cpp laplacian_test.cpp methods_test.cpp
  parts_test.cpp ranks_test.cpp preconditioners/stages_test.cpp start_test.cpp
  LIBRARIES trivet_eigen_reference trivet_eigen_driver NEEDS eigen.plugins)
trivet_add_test(eigen_selection SOURCES preconditioners/chebyshev_test.cpp interior/search_test.cpp selection_test.cpp
  LIBRARIES trivet_eigen_reference trivet_eigen_driver NEEDS eigen.plugins)
trivet_add_test(eigen_memory SOURCES memory_test.cpp LIBRARIES trivet_eigen_reference trivet_test_memory NEEDS eigen.plugins)
add_subdirectory(cuda)
if(TARGET transport.mpi)
  target_sources(test_eigen PRIVATE mpirun_test.cpp)
  target_link_libraries(test_eigen PRIVATE trivet_test_command)
  add_dependencies(test_eigen transport.mpi)
endif()
