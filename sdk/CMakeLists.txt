add_library(trivet_sdk INTERFACE)
add_library(trivet::sdk ALIAS trivet_sdk)
target_include_directories(trivet_sdk INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
include(cmake/TrivetAddPlugin.cmake)
