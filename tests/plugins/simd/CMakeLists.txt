add_library(integer_dots OBJECT integer_dots.cpp)
target_link_libraries(integer_dots PRIVATE hwy::hwy)
target_compile_definitions(integer_dots PRIVATE HWY_WANT_AVX3_DL)
target_compile_options(integer_dots PRIVATE -O1 -fno-sanitize=all -march=x86-64 -UHWY_COMPILE_ONLY_STATIC)
add_test(NAME simd.EveryTargetFromAvx3DlHasTheIntegerDotInstructions
  COMMAND "${CMAKE_COMMAND}" "-DOBJDUMP=${CMAKE_OBJDUMP}" "-DOBJECT=$<TARGET_OBJECTS:integer_dots>"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/instructions.cmake")
