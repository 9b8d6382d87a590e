# A script, which the build runs: cmake -D SOURCE=... -D DRIVERS=A,B -D FOLDER=... -D VERSION=... -P KernelInterfaces.cmake
#
# It writes into FOLDER what a plugin outside the tree needs to give a built-in driver its own kernels:
#   include/trivet/drivers/   the interfaces, and the headers that they include, spelt as they are installed
#   version.map               a version for the symbols of libtrivet_kernels.so, which changes with any header that
#                             such a plugin or its driver was compiled with. The loader then refuses a stale one
cmake_minimum_required(VERSION 3.25)
set(plugins "${SOURCE}/plugins")
string(REPLACE "," ";" pending "${DRIVERS}")
list(TRANSFORM pending APPEND /driver.hpp)
list(APPEND pending eigen/preconditioners/amg/amg.hpp eigen/preconditioners/ssor/stages.hpp)
set(installed)
file(REMOVE_RECURSE "${FOLDER}/include")
while(pending)
  list(POP_FRONT pending header)
  if(header IN_LIST installed)
    continue()
  endif()
  list(APPEND installed "${header}")
  file(READ "${plugins}/${header}" text)
  string(REGEX MATCHALL "#include \"plugins/[^\"]+" included "${text}")
  list(TRANSFORM included REPLACE "#include \"plugins/" "")
  list(APPEND pending ${included})
  string(REPLACE "#include \"plugins/" "#include \"trivet/drivers/" text "${text}")
  file(WRITE "${FOLDER}/include/trivet/drivers/${header}" "${text}")
endwhile()

file(GLOB_RECURSE shared RELATIVE "${plugins}" "${plugins}/lib/*.hpp")
set(digest "${VERSION}")
foreach(header IN LISTS installed shared)
  file(SHA1 "${plugins}/${header}" part)
  string(SHA1 digest "${digest}${part}")
endforeach()
string(SUBSTRING "${digest}" 0 16 digest)
file(CONFIGURE OUTPUT "${FOLDER}/version.map" CONTENT "TRIVET_DRIVERS_${digest} { global: *; };\n")
file(TOUCH "${FOLDER}/done")
