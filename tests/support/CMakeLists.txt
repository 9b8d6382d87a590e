file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(trivet_test_support STATIC ${sources})
target_link_libraries(trivet_test_support PUBLIC trivet_host trivet_kernels GTest::gtest)
set_source_files_properties(folders.cpp PROPERTIES COMPILE_DEFINITIONS "TRIVET_SOURCE_FOLDER=\"${PROJECT_SOURCE_DIR}\"")

# Apart from the rest, since it replaces malloc in the programs that link it.
add_library(trivet_test_memory STATIC memory/peak_bytes.cpp memory/step_memory.cpp)
target_link_libraries(trivet_test_memory PUBLIC trivet_test_support GTest::gmock)
set_source_files_properties(memory/peak_bytes.cpp PROPERTIES COMPILE_OPTIONS -fno-builtin)
