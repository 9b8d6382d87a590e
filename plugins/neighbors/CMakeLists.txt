add_library(neighbors_driver STATIC driver.cpp)
target_link_libraries(neighbors_driver PUBLIC trivet_kernels)
trivet_add_plugin(neighbors SOURCES cpu.cpp LIBRARIES neighbors_driver)
