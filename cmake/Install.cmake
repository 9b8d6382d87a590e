# The installed tree has the layout of the build tree, and can be moved. Its components:
#   runtime      the command, the host library, the CPU plugins, the examples and the manual
#   development  the SDK and its CMake package
#   drivers      the built-in algorithms' drivers and kernel interfaces, for another accelerator's kernels
#   cuda, mpi    the plugins that need them
trivet_install_binary(trivet bin "$ORIGIN/../lib" runtime)
trivet_install_binary(trivet_host lib "" runtime)
install(DIRECTORY configs/ DESTINATION share/trivet/examples COMPONENT runtime)
install(DIRECTORY docs DESTINATION share/doc/trivet COMPONENT runtime)
install(FILES README.md CHANGELOG.md LICENSE NOTICE DESTINATION share/doc/trivet COMPONENT runtime)

# The terms of the libraries that NOTICE lists, as the distribution states them.
foreach(package libjs-vega libfast-float-dev nlohmann-json3-dev libtomlplusplus-dev libfmt-dev
    libhwy-dev libeigen3-dev)
  file(REAL_PATH "/usr/share/doc/${package}/copyright" terms)
  install(FILES "${terms}" RENAME ${package} DESTINATION share/doc/trivet/licenses COMPONENT runtime OPTIONAL)
endforeach()
install(FILES /usr/share/common-licenses/Apache-2.0 /usr/share/common-licenses/MPL-2.0
  DESTINATION share/doc/trivet/licenses COMPONENT runtime OPTIONAL)

# Installs the libraries that are made in `folder` and below it.
function(trivet_install_libraries folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    string(REGEX REPLACE "^trivet_" "" name ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
    if(type STREQUAL "SHARED_LIBRARY" AND target MATCHES "cuda")
      trivet_install_binary(${target} lib/trivet/private "$ORIGIN" cuda)
    elseif(type STREQUAL "SHARED_LIBRARY")
      trivet_install_binary(${target} lib/trivet/private "$ORIGIN" runtime EXPORT trivetDrivers)
    elseif(type STREQUAL "STATIC_LIBRARY" AND NOT target MATCHES "cuda")
      install(TARGETS ${target} EXPORT trivetDrivers DESTINATION lib/trivet/drivers COMPONENT drivers)
    endif()
  endforeach()
  get_directory_property(folders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(below IN LISTS folders)
    trivet_install_libraries("${below}")
  endforeach()
endfunction()

# Each installed header is a promise to those who supply kernels, so a driver is offered only by being named here.
set(drivers distances eigen kmedoids knn laplacian neighbors silhouette single_linkage)
foreach(folder IN ITEMS lib ${drivers})
  trivet_install_libraries("${PROJECT_SOURCE_DIR}/plugins/${folder}")
endforeach()
list(JOIN drivers "," drivers)

set(interfaces "${CMAKE_BINARY_DIR}/kernel_interfaces")
set(script "${CMAKE_CURRENT_LIST_DIR}/KernelInterfaces.cmake")
file(GLOB_RECURSE headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/plugins/*.hpp")
add_custom_command(OUTPUT "${interfaces}/done" BYPRODUCTS "${interfaces}/version.map" DEPENDS "${script}" ${headers}
  COMMAND "${CMAKE_COMMAND}" -D "SOURCE=${PROJECT_SOURCE_DIR}" -D "DRIVERS=${drivers}" -D "FOLDER=${interfaces}"
    -D "VERSION=${PROJECT_VERSION}" -P "${script}"
  VERBATIM)
add_custom_target(kernel_interfaces DEPENDS "${interfaces}/done")
add_dependencies(trivet_kernels kernel_interfaces)
target_link_options(trivet_kernels PRIVATE "LINKER:--version-script=${interfaces}/version.map")
set_property(TARGET trivet_kernels APPEND PROPERTY LINK_DEPENDS "${interfaces}/version.map")
install(DIRECTORY "${interfaces}/include/" DESTINATION include COMPONENT drivers)
install(EXPORT trivetDrivers NAMESPACE trivet:: DESTINATION lib/cmake/trivet COMPONENT drivers)
