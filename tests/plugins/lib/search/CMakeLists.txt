# Optimised, unlike the tests themselves: they spend most of their time in its brute force.
add_library(hard_points STATIC hard_points.cpp)
target_link_libraries(hard_points PUBLIC trivet::sdk)
trivet_add_test(search SOURCES bounds_test.cpp index_test.cpp scan_test.cpp LIBRARIES hard_points trivet_kernels)
trivet_add_folders(.)
