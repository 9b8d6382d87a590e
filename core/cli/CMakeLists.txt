find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(trivet ${sources})
target_link_libraries(trivet PRIVATE trivet_host trivet_verify CLI11::CLI11 Threads::Threads)
# These take microseconds either way, and optimising CLI11 would triple its compile time.
set_source_files_properties(authoring.cpp flags.cpp PROPERTIES COMPILE_OPTIONS -Og)
