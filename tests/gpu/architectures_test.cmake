# Configures a project of nothing but cmake/Cuda.cmake, with a made-up nvidia-smi and nvcc, and reads what it decides.
file(REMOVE_RECURSE "${FOLDER}")
file(WRITE "${FOLDER}/CMakeLists.txt" "cmake_minimum_required(VERSION 3.25)
project(choice LANGUAGES NONE)
function(enable_language)
endfunction()
function(find_package)
endfunction()
include(\"${SOURCE}/cmake/Cuda.cmake\")
message(STATUS \"TRIVET_CUDA=\${TRIVET_CUDA}\")")
file(WRITE "${FOLDER}/bin/nvidia-smi" [[#!/bin/sh
[ -n "$GPUS" ] || { echo "NVIDIA-SMI has failed: no driver 580.1"; exit 9; }
printf '%s\n' $GPUS
]])
file(WRITE "${FOLDER}/bin/nvcc" [[#!/bin/sh
[ "$1" = --version ] && { echo "Cuda compilation tools, release $RELEASE, V$RELEASE.88"; exit; }
printf 'sm_%s\n' 70 75 80 86 87 89 90
[ "$RELEASE" != 13.0 ] || printf 'sm_%s\n' 100 110 103 120 121
]])
file(CHMOD "${FOLDER}/bin/nvidia-smi" "${FOLDER}/bin/nvcc" PERMISSIONS OWNER_READ OWNER_EXECUTE)

function(expect pattern)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ENV;FLAGS")
  execute_process(COMMAND "${CMAKE_COMMAND}" -E env --unset=CUDAARCHS "PATH=${FOLDER}/bin:$ENV{PATH}" RELEASE=13.0 ${arg_ENV}
    "${CMAKE_COMMAND}" --fresh -G Ninja -S "${FOLDER}" -B "${FOLDER}/build" "-DCMAKE_CUDA_COMPILER=${FOLDER}/bin/nvcc"
    -DTRIVET_CUDA=ON -DTRIVET_NATIVE=ON ${arg_FLAGS} OUTPUT_VARIABLE said ERROR_VARIABLE said)
  string(REPLACE ";" " " said "${said}")
  if(NOT said MATCHES "${pattern}")
    message(SEND_ERROR "With ${ARGN}, expected \"${pattern}\" in:\n${said}")
  endif()
endfunction()

expect("built for 75\n.*TRIVET_CUDA=ON" ENV GPUS=7.5)
expect("built for 89-real 120\n" ENV "GPUS=12.0 7.0 8.9 8.9")
expect("built for 90\n" ENV GPUS=12.0 RELEASE=12.4)
expect("built for 86\n" ENV GPUS=9.0 CUDAARCHS=86)
expect("built for 120\n" ENV CUDAARCHS=86 FLAGS -DCMAKE_CUDA_ARCHITECTURES=120)
expect("built for 75-real 80-real 86-real 89-real 90-real 100-real 120\n" FLAGS -DTRIVET_NATIVE=OFF)
expect("built for 75-real 80-real 86-real 89-real 90\n" ENV RELEASE=12.0 FLAGS -DTRIVET_NATIVE=OFF)
expect("left out: nvidia-smi shows no GPU.*TRIVET_CUDA=OFF")
expect("left out: this machine's GPU is sm_70.*TRIVET_CUDA=OFF" ENV GPUS=7.0)
expect("left out: .* is CUDA 11.8, and C..20 needs CUDA 12.*TRIVET_CUDA=OFF" ENV GPUS=8.6 RELEASE=11.8)
expect("need the architecture 75 or later, not 61" ENV CUDAARCHS=61)
