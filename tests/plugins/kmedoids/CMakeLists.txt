trivet_add_test(kmedoids
  SOURCES cases_test.cpp property_test.cpp reference.cpp
  NEEDS kmedoids.plugins silhouette.plugins)
set_source_files_properties(reference.cpp PROPERTIES COMPILE_OPTIONS -O2)
