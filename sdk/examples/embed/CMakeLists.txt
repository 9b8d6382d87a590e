cmake_minimum_required(VERSION 3.25)
project(cluster LANGUAGES CXX)

find_package(trivet REQUIRED)
add_executable(cluster cluster.cpp)
target_link_libraries(cluster PRIVATE trivet::host)
