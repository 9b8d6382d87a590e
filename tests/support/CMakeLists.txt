file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(trivet_test_support STATIC ${sources})
target_link_libraries(trivet_test_support PUBLIC trivet_host trivet_kernels GTest::gtest)
set_source_files_properties(folders.cpp PROPERTIES COMPILE_DEFINITIONS "TRIVET_SOURCE_FOLDER=\"${PROJECT_SOURCE_DIR}\"")
