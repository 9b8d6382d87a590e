cmake_minimum_required(VERSION 3.25)
project(outliers LANGUAGES C)

find_package(trivet REQUIRED)
# The file for cuda needs no CUDA compiler: the GPU's work is all in the search.
trivet_add_plugin(outliers BACKENDS serial openmp tbb cuda SOURCES outliers.c)
