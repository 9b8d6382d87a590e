add_library(trivet_sdk INTERFACE)
add_library(trivet::sdk ALIAS trivet_sdk)
set_target_properties(trivet_sdk PROPERTIES EXPORT_NAME sdk)
target_include_directories(trivet_sdk INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
include(cmake/TrivetAddPlugin.cmake)

# The CMake package, in the build tree and in an installed one.
include(CMakePackageConfigHelpers)
set(package lib/cmake/trivet)
set(version "${CMAKE_BINARY_DIR}/${package}/trivetConfigVersion.cmake")
write_basic_package_version_file("${version}" COMPATIBILITY SameMajorVersion)
install(FILES "${version}" DESTINATION ${package} COMPONENT development)
foreach(file trivetConfig.cmake TrivetAddPlugin.cmake plugin.map)
  configure_file(cmake/${file} "${CMAKE_BINARY_DIR}/${package}/${file}" COPYONLY)
  install(FILES cmake/${file} DESTINATION ${package} COMPONENT development)
endforeach()
install(TARGETS trivet_sdk EXPORT trivetSdk)
install(EXPORT trivetSdk NAMESPACE trivet:: DESTINATION ${package} COMPONENT development)
export(EXPORT trivetSdk NAMESPACE trivet:: FILE "${CMAKE_BINARY_DIR}/${package}/trivetSdk.cmake")
install(DIRECTORY include/ DESTINATION include COMPONENT development)

# What `trivet new` copies, and the guide's examples.
file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/share/trivet")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/template" "${CMAKE_BINARY_DIR}/share/trivet/template" SYMBOLIC)
install(DIRECTORY template DESTINATION share/trivet COMPONENT development)
install(DIRECTORY examples/ DESTINATION share/trivet/sdk-examples COMPONENT development)
