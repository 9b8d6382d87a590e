include(../algorithm.cmake)
trivet_add_algorithm(neighbors)
add_subdirectory(extension)
