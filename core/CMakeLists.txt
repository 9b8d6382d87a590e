find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_path(DEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)

# The host library, for any front end to link.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  base/*.cpp data/*.cpp formats/*.cpp plugin/*.cpp pipeline/*.cpp binding/*.cpp run/*.cpp output/*.cpp)
add_library(trivet_host SHARED ${sources})
set_target_properties(trivet_host PROPERTIES OUTPUT_NAME trivet)
target_include_directories(trivet_host SYSTEM PRIVATE ${DEFLATE_INCLUDE_DIR} ${FAST_FLOAT_INCLUDE_DIR})
target_compile_definitions(trivet_host PRIVATE "TRIVET_VERSION=\"${PROJECT_VERSION}\"")
target_link_libraries(trivet_host
  PUBLIC trivet::sdk fmt::fmt Threads::Threads
  PRIVATE trivet_embed trivet_report nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus
    ZLIB::ZLIB ${DEFLATE_LIBRARY} ${CMAKE_DL_LIBS})
# The record is a few hundred bytes, and optimising the JSON library would triple its compile time.
set_source_files_properties(base/json.cpp output/record.cpp PROPERTIES COMPILE_OPTIONS -Og)

trivet_add_folders(.)
