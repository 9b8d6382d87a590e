find_package(Boost 1.81 REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(trivet_plugin_host STATIC ${sources})
target_link_libraries(trivet_plugin_host PUBLIC trivet::sdk fmt::fmt Threads::Threads PRIVATE Boost::headers ${CMAKE_DL_LIBS})
target_compile_definitions(trivet_plugin_host PRIVATE BOOST_DLL_USE_STD_FS)
