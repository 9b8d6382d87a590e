add_library(single_linkage_driver STATIC
  ball.cpp closed_clusters.cpp clusters.cpp diameters.cpp driver.cpp equal_rows.cpp kruskal.cpp merge_candidates.cpp
  partner_lists.cpp)
target_link_libraries(single_linkage_driver PUBLIC trivet_kernels)
trivet_add_plugin(single-linkage SOURCES cpu/pair.cpp LIBRARIES single_linkage_driver)
if(TRIVET_CUDA)
  trivet_add_plugin(single-linkage BACKENDS cuda SOURCES cuda/pair.cpp
    LIBRARIES single_linkage_driver trivet_kernels_cuda)
endif()
