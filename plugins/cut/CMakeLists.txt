trivet_add_plugin(cut BACKENDS serial SOURCES cut.cpp LIBRARIES trivet_kernels)
