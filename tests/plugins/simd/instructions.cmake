# Fails unless each target at or above AVX3_DL makes its dot products with VNNI. Without it the answers are the same,
# and the search's inner loop takes 13 times as long. It reads machine code, so it needs no CPU that has AVX-512.
execute_process(COMMAND "${OBJDUMP}" --disassemble --demangle "${OBJECT}" OUTPUT_VARIABLE code COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "N_AVX(3_|10)[A-Z0-9_]+::integer_dots[^\n]*>:(\n[^\n]+)+" functions "${code}")
if(NOT functions)
  message(FATAL_ERROR "no target at or above AVX3_DL was compiled")
endif()
foreach(function IN LISTS functions)
  string(REGEX MATCH "^[A-Z0-9_]+" target "${function}")
  if(NOT function MATCHES "vpdpbusd" OR NOT function MATCHES "vpdpwssd")
    message(FATAL_ERROR "${target} lacks the integer dot instructions")
  endif()
  message(STATUS "${target} has them")
endforeach()
