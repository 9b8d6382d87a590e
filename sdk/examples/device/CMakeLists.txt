cmake_minimum_required(VERSION 3.25)
project(threads LANGUAGES CXX)

find_package(trivet REQUIRED)
find_package(Threads REQUIRED)
trivet_add_plugin(device BACKENDS threads SOURCES threads.cpp LIBRARIES Threads::Threads)
