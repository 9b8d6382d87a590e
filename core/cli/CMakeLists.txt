file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(trivet ${sources})
target_link_libraries(trivet PRIVATE trivet_host trivet_verify Threads::Threads)
# The command only reads flags and words its answers, which takes microseconds however it is compiled.
target_compile_options(trivet PRIVATE -Og)
