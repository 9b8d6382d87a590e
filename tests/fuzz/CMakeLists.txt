# trivet_add_fuzzer(NAME SOURCE LIBRARY) builds bin/fuzz_NAME under the `fuzz` preset. Other presets only
# compile the source, so that it is linted and cannot rot.
add_custom_target(fuzzers)
function(trivet_add_fuzzer name source library)
  if(TRIVET_FUZZ)
    add_executable(fuzz_${name} ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${source})
  endif()
  target_link_libraries(fuzz_${name} PRIVATE ${library})
  add_dependencies(fuzzers fuzz_${name})
endfunction()

trivet_add_fuzzer(table table.cpp trivet_files)
trivet_add_fuzzer(npy npy.cpp trivet_files)
trivet_add_fuzzer(matrix_market matrix_market.cpp trivet_files)
