# Writes the single header: cmake -DOUT=isorand_noise.h -P cmake/SingleHeader.cmake
cmake_minimum_required(VERSION 3.21)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH ROOT)
include(${CMAKE_CURRENT_LIST_DIR}/Flatten.cmake)
if(NOT OUT)
  message(FATAL_ERROR "Name the file to write with -DOUT=isorand_noise.h, before -P")
endif()

file(STRINGS ${ROOT}/include/isorand/isorand.h version REGEX "define ISORAND_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version}")
flatten(${ROOT}/single_header/noise.h interface)
flatten(${ROOT}/single_header/noise.c implementation)
file(WRITE ${OUT} "/* Generated from isorand ${version} by cmake/SingleHeader.cmake. */\n${interface}\n"
  "#if defined(ISORAND_NOISE_IMPLEMENTATION) && !defined(ISORAND_NOISE_IMPLEMENTED)\n#define ISORAND_NOISE_IMPLEMENTED\n"
  "${implementation}#endif\n")
