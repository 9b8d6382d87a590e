# trivet_add_plugin(NAME [BACKENDS ...] SOURCES ... [LIBRARIES ...] [DIRECTORY folder])
#
# Compiles the sources once, and links NAME.BACKEND.so for each backend (default: serial, openmp and tbb) as
# the target NAME.BACKEND. The target NAME.plugins builds them all. A device is NAME = device.
function(trivet_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "DIRECTORY" "BACKENDS;SOURCES;LIBRARIES")
  if(NOT arg_BACKENDS)
    set(arg_BACKENDS serial openmp tbb)
  endif()
  if(NOT arg_DIRECTORY)
    set(arg_DIRECTORY "${CMAKE_BINARY_DIR}/lib/trivet")
  endif()
  list(GET arg_BACKENDS 0 first)
  set(objects ${name}.${first}.objects)
  add_library(${objects} OBJECT ${arg_SOURCES})
  target_link_libraries(${objects} PUBLIC trivet::sdk ${arg_LIBRARIES})
  set_target_properties(${objects} PROPERTIES
    POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON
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
    set_target_properties(${name}.${backend} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${arg_DIRECTORY}")
    add_dependencies(${name}.plugins ${name}.${backend})
  endforeach()
endfunction()
