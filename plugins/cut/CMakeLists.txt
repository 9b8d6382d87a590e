# Loading the private library would take longer than most cuts, so its one source is compiled in.
trivet_add_plugin(cut BACKENDS serial SOURCES cut.cpp ../lib/hierarchy/dendrogram.cpp LIBRARIES fmt::fmt)
