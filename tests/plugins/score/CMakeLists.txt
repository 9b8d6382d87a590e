trivet_add_test(score SOURCES score_test.cpp NEEDS score.plugins)
