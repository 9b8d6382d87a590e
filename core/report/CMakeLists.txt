find_path(VEGA_FOLDER vega-view.min.js PATHS /usr/share/javascript/vega REQUIRED)

# Debian ships Vega as CommonJS modules and no bundle. The page gets those that its plots need, and a loader.
set(vega_modules util canvas time format loader dataflow statistics transforms scale scenegraph view-transforms
  encode expression selection functions event-selector parser runtime view)
set(VEGA "")
foreach(module IN LISTS vega_modules)
  file(READ "${VEGA_FOLDER}/vega-${module}.min.js" text)
  string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" text "${text}")
  string(REPLACE "selection" "selections" name "vega-${module}")
  string(APPEND VEGA "define('${name}', function (exports, require, module, define) {\n${text}\n});\n")
endforeach()
foreach(asset style.css modules.js plots.js page.js)
  string(MAKE_C_IDENTIFIER "${asset}" variable)
  file(READ "assets/${asset}" ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "assets/${asset}")
endforeach()
configure_file(assets/page.html.in page.html @ONLY)
file(READ "${CMAKE_CURRENT_BINARY_DIR}/page.html" PAGE)
configure_file(template.cpp.in template.cpp @ONLY)

add_library(trivet_report OBJECT condensed_tree.cpp disclosure.cpp page.cpp plots.cpp projection.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/template.cpp")
target_link_libraries(trivet_report PRIVATE trivet::sdk fmt::fmt)
# A page holds a few thousand numbers, so only what passes over many rows gains by being optimised.
set_source_files_properties(disclosure.cpp page.cpp plots.cpp PROPERTIES COMPILE_OPTIONS -Og)
