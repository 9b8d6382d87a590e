trivet_add_test(knn SOURCES knn_test.cpp LIBRARIES hard_points NEEDS knn.plugins)
