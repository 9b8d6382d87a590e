include(../algorithm.cmake)
trivet_add_algorithm(laplacian)
