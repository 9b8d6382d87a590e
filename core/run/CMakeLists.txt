find_package(nlohmann_json REQUIRED)

# The host library: all of core/ but the command, whole, for any front end to link.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(parts trivet_embed trivet_report trivet_pipeline trivet_files trivet_plugin_host)
add_library(trivet_host SHARED ${sources})
foreach(part IN LISTS parts)
  target_sources(trivet_host PRIVATE $<TARGET_OBJECTS:${part}>)
endforeach()
target_link_libraries(trivet_host PUBLIC trivet::sdk fmt::fmt PRIVATE ${parts} nlohmann_json::nlohmann_json)
set_target_properties(trivet_host PROPERTIES OUTPUT_NAME trivet)
set_source_files_properties(host.cpp PROPERTIES COMPILE_DEFINITIONS "TRIVET_VERSION=\"${PROJECT_VERSION}\"")
# The record is a few hundred bytes, and optimising the JSON library would triple its compile time.
set_source_files_properties(record.cpp PROPERTIES COMPILE_OPTIONS -Og)
