trivet_add_test(configs
  SOURCES configs_test.cpp
  LIBRARIES trivet_test_command
  NEEDS cut.plugins dbscan.plugins distances.plugins eigen.plugins hdbscan.plugins kmedoids.plugins knn.plugins laplacian.plugins
    linkage.plugins neighbors.plugins scale.plugins score.plugins silhouette.plugins single-linkage.plugins)
