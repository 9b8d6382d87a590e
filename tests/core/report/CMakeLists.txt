trivet_add_test(report SOURCES report_test.cpp LIBRARIES trivet_test_command
  NEEDS probe.plugins kmedoids.plugins single-linkage.plugins score.plugins)
