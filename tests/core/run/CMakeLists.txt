trivet_add_test(host SOURCES library_test.cpp LIBRARIES trivet_host NEEDS probe.plugins)
