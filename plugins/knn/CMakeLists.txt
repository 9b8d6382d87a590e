add_library(knn_driver STATIC ballot.cpp declaration.cpp driver.cpp model.cpp sweep.cpp)
target_link_libraries(knn_driver PUBLIC trivet_kernels)
trivet_add_plugin(knn SOURCES cpu.cpp LIBRARIES knn_driver)
