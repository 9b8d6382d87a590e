trivet_add_test(scale SOURCES scale_test.cpp NEEDS scale.plugins)
