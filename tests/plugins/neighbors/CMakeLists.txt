trivet_add_test(neighbors SOURCES neighbors_test.cpp LIBRARIES hard_points NEEDS neighbors.plugins)
