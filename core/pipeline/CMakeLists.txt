find_package(tomlplusplus REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(trivet_pipeline STATIC ${sources})
target_link_libraries(trivet_pipeline PUBLIC trivet_files trivet_plugin_host PRIVATE tomlplusplus::tomlplusplus)
