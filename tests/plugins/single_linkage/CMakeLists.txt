trivet_add_test(single_linkage SOURCES definition_test.cpp known_answers_test.cpp reference.cpp
  NEEDS single-linkage.plugins cut.plugins)
# The reference takes every pair, and most of these tests' time.
# g++ 12 crashes at -O2 on headers that were precompiled at the sanitizers' -Og.
set_source_files_properties(reference.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
