trivet_add_plugin(scale BACKENDS serial SOURCES logarithm.cpp scale.cpp statistics.cpp LIBRARIES trivet_kernels)
