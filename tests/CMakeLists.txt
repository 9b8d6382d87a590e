find_package(GTest REQUIRED)
include(GoogleTest)
trivet_add_precompiled(test_headers LIBRARIES fmt::fmt GTest::gtest HEADERS <fmt/core.h> <gtest/gtest.h>)

# trivet_add_test(NAME SOURCES ... [LIBRARIES ...] [NEEDS targets...]) builds bin/test_NAME.
function(trivet_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;NEEDS")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE trivet_test_support GTest::gmock GTest::gtest_main ${arg_LIBRARIES})
  # Tests spend their time in the plugins, and optimising their own code would double the build.
  target_compile_options(test_${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Og>)
  trivet_use_precompiled(test_headers test_${name})
  add_dependencies(test_${name} device.plugins ${arg_NEEDS})
  gtest_discover_tests(test_${name} TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endfunction()

# The targets of the plugins that are installed.
get_property(TRIVET_ALL_PLUGINS GLOBAL PROPERTY TRIVET_PLUGINS)

trivet_add_folders(.)
trivet_add_folders(core)
trivet_add_folders(plugins)
