find_package(ZLIB REQUIRED)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(trivet_files STATIC ${sources})
target_include_directories(trivet_files SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR})
target_link_libraries(trivet_files PUBLIC trivet_plugin_host PRIVATE ZLIB::ZLIB)
