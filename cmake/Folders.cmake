# Adds every folder directly under `parent` that has a CMakeLists.txt.
function(trivet_add_folders parent)
  file(GLOB lists CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/${parent}/*/CMakeLists.txt")
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    cmake_path(NORMAL_PATH folder)
    add_subdirectory("${folder}")
  endforeach()
endfunction()
