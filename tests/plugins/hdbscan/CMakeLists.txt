trivet_add_test(hdbscan SOURCES hdbscan_test.cpp reference.cpp NEEDS hdbscan.plugins)
# The reference takes every triple of rows.
# g++ 12 crashes at -O2 on headers that were precompiled at the sanitizers' -Og.
set_source_files_properties(reference.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
