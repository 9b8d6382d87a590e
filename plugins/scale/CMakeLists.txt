trivet_add_plugin(scale BACKENDS serial SOURCES scale.cpp statistics.cpp LIBRARIES fmt::fmt)
