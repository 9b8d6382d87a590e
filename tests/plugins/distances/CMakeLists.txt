trivet_add_test(distances SOURCES distances_test.cpp every_step_test.cpp
  NEEDS distances.plugins neighbors.plugins knn.plugins laplacian.plugins single-linkage.plugins kmedoids.plugins silhouette.plugins)
