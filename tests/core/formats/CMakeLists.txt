find_package(ZLIB REQUIRED)
trivet_add_test(formats SOURCES records.cpp tables.cpp matrices.cpp writing.cpp LIBRARIES ZLIB::ZLIB)
