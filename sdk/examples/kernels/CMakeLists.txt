cmake_minimum_required(VERSION 3.25)
project(silhouette_threads LANGUAGES CXX)

find_package(trivet REQUIRED COMPONENTS drivers)
trivet_add_plugin(silhouette BACKENDS threads SOURCES silhouette.cpp LIBRARIES trivet::silhouette_driver)
