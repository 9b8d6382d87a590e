find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(trivet ${sources})
target_link_libraries(trivet PRIVATE trivet_host CLI11::CLI11 Threads::Threads)
# Flags are parsed in microseconds either way, and optimising CLI11 would triple its compile time.
set_source_files_properties(flags.cpp PROPERTIES COMPILE_OPTIONS -Og)
