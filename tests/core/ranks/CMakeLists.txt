if(TARGET transport.mpi)
  trivet_add_test(ranks SOURCES ranks_test.cpp LIBRARIES trivet_test_command
    NEEDS transport.mpi probe.plugins kmedoids.plugins knn.plugins neighbors.plugins single-linkage.plugins
      silhouette.plugins scale.plugins laplacian.plugins eigen.plugins)
endif()
