# Parsing the standard library is a quarter of a typical source's compile time, so it is parsed once for all.
# Under other flags than those that made a precompiled header, such as OpenMP's, g++ reads the headers as usual.
set(CMAKE_PCH_WARN_INVALID OFF)

# trivet_add_precompiled(NAME LIBRARIES ... HEADERS ...) precompiles the standard library and those headers.
function(trivet_add_precompiled name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES;HEADERS")
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  target_precompile_headers(${name} PRIVATE
    <algorithm> <array> <atomic> <bit> <chrono> <cmath> <cstdint> <cstring> <filesystem> <functional> <limits> <map>
    <memory> <mutex> <numeric> <optional> <span> <string> <string_view> <thread> <utility> <variant> <vector>
    ${arg_HEADERS})
endfunction()

# Gives them to each of the targets that is all C++ and has none yet.
function(trivet_use_precompiled name)
  foreach(target IN LISTS ARGN)
    get_target_property(others ${target} SOURCES)
    get_target_property(own ${target} PRECOMPILE_HEADERS)
    get_target_property(reused ${target} PRECOMPILE_HEADERS_REUSE_FROM)
    list(FILTER others EXCLUDE REGEX "\\.cpp$")
    if(others STREQUAL "" AND NOT own AND NOT reused)
      target_precompile_headers(${target} REUSE_FROM ${name})
      target_compile_options(${target} PRIVATE -fPIC)  # as the headers were compiled, where a program has -fPIE
    endif()
  endforeach()
endfunction()
