# Installs a program or library. It is linked with its final run path at once: CMake would otherwise pad the
# path with empty entries, which make the loader search the working directory.
function(trivet_install_binary target destination run_path component)
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH "${run_path}" INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${target} ${ARGN} DESTINATION ${destination} COMPONENT ${component})
endfunction()

# trivet_add_plugin(NAME [BACKENDS ...] SOURCES ... [LIBRARIES ...] [DIRECTORY folder])
#
# Compiles the sources once, and links NAME.BACKEND.so for each backend (default: serial, openmp and tbb) as
# the target NAME.BACKEND. The target NAME.plugins builds them all. A device is NAME = device.
# They are built into lib/trivet and installed there, unless DIRECTORY names another folder to build them into.
function(trivet_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "DIRECTORY" "BACKENDS;SOURCES;LIBRARIES")
  if(NOT arg_BACKENDS)
    set(arg_BACKENDS serial openmp tbb)
  endif()
  set(directory "${CMAKE_BINARY_DIR}/lib/trivet")
  if(arg_DIRECTORY)
    set(directory "${arg_DIRECTORY}")
  endif()
  list(GET arg_BACKENDS 0 first)
  set(objects ${name}.${first}.objects)
  add_library(${objects} OBJECT ${arg_SOURCES})
  target_link_libraries(${objects} PUBLIC trivet::sdk ${arg_LIBRARIES})
  set_target_properties(${objects} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CUDA_STANDARD 20 VISIBILITY_INLINES_HIDDEN ON
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
  if(NOT TARGET ${name}.plugins)
    add_custom_target(${name}.plugins)
  endif()
  foreach(backend IN LISTS arg_BACKENDS)
    add_library(${name}.${backend} MODULE)
    target_link_libraries(${name}.${backend} PRIVATE ${objects})
    # nodelete: unloading code that OpenMP's or TBB's workers still run would crash them.
    target_link_options(${name}.${backend} PRIVATE
      "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map" "LINKER:-z,nodelete")
    set_target_properties(${name}.${backend} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${directory}")
    add_dependencies(${name}.plugins ${name}.${backend})
    set(component runtime)
    if(backend MATCHES "^(cuda|mpi)$")
      set(component ${backend})
    endif()
    if(NOT arg_DIRECTORY)
      trivet_install_binary(${name}.${backend} lib/trivet "$ORIGIN/private" ${component})
      set_property(GLOBAL APPEND PROPERTY TRIVET_PLUGINS ${name}.${backend})
    endif()
  endforeach()
endfunction()
