trivet_add_test(linkage SOURCES linkage_test.cpp reference.cpp NEEDS linkage.plugins cut.plugins)
# g++ 12 crashes at -O2 on headers that were precompiled at the sanitizers' -Og.
set_source_files_properties(reference.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
