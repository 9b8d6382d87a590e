trivet_add_test(memory SOURCES harness_test.cpp steps_test.cpp LIBRARIES trivet_test_memory
  NEEDS cut.plugins distances.plugins hdbscan.plugins kmedoids.plugins knn.plugins laplacian.plugins neighbors.plugins scale.plugins
    linkage.plugins score.plugins silhouette.plugins single-linkage.plugins)
