trivet_add_plugin(score BACKENDS serial SOURCES score.cpp classes.cpp contingency.cpp matching.cpp LIBRARIES fmt::fmt)
