find_package(Eigen3 REQUIRED NO_MODULE)

# What every backend's pair shares. A factor, and ssor among ranks, run on the host for all.
add_library(trivet_eigen_driver STATIC
  checked_matrix.cpp components.cpp convergence.cpp costs.cpp declaration.cpp dense.cpp driver.cpp ladder.cpp
  lanczos.cpp lobpcg.cpp operators.cpp rayleigh_descent.cpp results.cpp row_facts.cpp small_algebra.cpp
  subspace.cpp amg/nodes.cpp cholesky/cholesky.cpp cholesky/elimination.cpp cholesky/factor.cpp
  cholesky/layout.cpp cpu/dense_product.cpp cpu/row_kernels.cpp dense/kernels.cpp dense/spectrum.cpp
  ordering/bandwidth.cpp ordering/cut.cpp ordering/dissection.cpp ordering/graph.cpp ordering/separator.cpp
  ranks/divided_kernels.cpp ranks/division.cpp ranks/halo.cpp ranks/hosted.cpp ranks/partition.cpp
  ranks/sharing.cpp ssor/bordered.cpp ssor/host_ssor.cpp ssor/stages.cpp)
target_link_libraries(trivet_eigen_driver PUBLIC trivet_kernels PRIVATE Eigen3::Eigen)

add_subdirectory(amg)

add_library(trivet_eigen_cpu STATIC cpu/cpu_kernels.cpp cpu/narrow_kernels.cpp)
target_link_libraries(trivet_eigen_cpu PUBLIC trivet_eigen_driver trivet_eigen_amg)

trivet_add_plugin(eigen SOURCES cpu/pair.cpp LIBRARIES trivet_eigen_cpu)
if(TRIVET_CUDA)
  add_subdirectory(cuda)
endif()
