file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(trivet_verify STATIC ${sources})
target_link_libraries(trivet_verify PUBLIC trivet_host Threads::Threads)
# The checks spend their time in the plugin, and optimising them would double their compile time.
target_compile_options(trivet_verify PRIVATE -Og)
