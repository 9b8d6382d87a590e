trivet_add_test(distances SOURCES distances_test.cpp NEEDS distances.plugins)
