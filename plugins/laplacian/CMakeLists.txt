add_library(laplacian_driver STATIC driver.cpp graph.cpp)
target_link_libraries(laplacian_driver PUBLIC trivet_kernels)
trivet_add_plugin(laplacian SOURCES cpu.cpp LIBRARIES laplacian_driver)
