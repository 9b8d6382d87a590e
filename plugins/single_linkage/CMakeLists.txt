include(../algorithm.cmake)
trivet_add_algorithm(single-linkage)
