find_package(nlohmann_json REQUIRED)
trivet_add_test(report SOURCES report_test.cpp LIBRARIES trivet_test_command nlohmann_json::nlohmann_json
  NEEDS probe.plugins kmedoids.serial single-linkage.serial dbscan.serial hdbscan.serial score.serial eigen.serial)
