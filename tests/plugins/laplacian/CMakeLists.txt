trivet_add_test(laplacian SOURCES laplacian_test.cpp NEEDS laplacian.plugins)
