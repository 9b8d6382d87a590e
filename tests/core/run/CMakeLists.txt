trivet_add_test(host SOURCES accelerator_test.cpp library_test.cpp machine_test.cpp
  LIBRARIES trivet_host trivet_test_command NEEDS probe.plugins)
trivet_add_test(check SOURCES check_test.cpp LIBRARIES trivet_test_command NEEDS ${TRIVET_ALL_PLUGINS})
