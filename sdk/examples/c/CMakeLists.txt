cmake_minimum_required(VERSION 3.25)
project(sums LANGUAGES C)

find_package(trivet REQUIRED)
trivet_add_plugin(sums SOURCES sums.c)
