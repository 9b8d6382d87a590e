find_package(Eigen3 REQUIRED NO_MODULE)

# What every backend's pair shares. Factors, the search on them and the set-up of multigrid run on the host for all.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
list(FILTER sources EXCLUDE REGEX "^(cpu|cuda)/")
add_library(trivet_eigen_driver STATIC ${sources})
target_link_libraries(trivet_eigen_driver PUBLIC trivet_linalg PRIVATE Eigen3::Eigen)

trivet_add_plugin(eigen SOURCES cpu/pair.cpp LIBRARIES trivet_eigen_driver)
if(TRIVET_CUDA)
  add_subdirectory(cuda)
endif()
