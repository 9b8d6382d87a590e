find_package(ZLIB REQUIRED)
trivet_add_test(files SOURCES records.cpp tables.cpp matrices.cpp writing.cpp LIBRARIES trivet_files ZLIB::ZLIB)
