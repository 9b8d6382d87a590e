trivet_add_test(base SOURCES output_file_test.cpp wording_test.cpp LIBRARIES trivet_host GTest::gmock)
