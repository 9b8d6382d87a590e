trivet_add_test(radius SOURCES dbscan_test.cpp radius_neighbors_test.cpp LIBRARIES hard_points trivet_test_memory
  NEEDS dbscan.plugins neighbors.plugins radius-neighbors.plugins)
