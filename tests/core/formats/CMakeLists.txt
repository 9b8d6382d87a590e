find_package(ZLIB REQUIRED)
trivet_add_test(formats
  SOURCES records.cpp tables.cpp matrices.cpp other_formats.cpp sparse_formats.cpp writing.cpp
  LIBRARIES ZLIB::ZLIB)
