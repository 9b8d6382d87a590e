trivet_add_gpu_test(search SOURCES bounds_test.cpp engine_test.cpp LIBRARIES hard_points)
