# The command's libraries, for the script `libraries`, which unpacks their sources in SOURCES.
cmake_minimum_required(VERSION 3.21)
project(isorand_libraries C)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-w)
set(CMAKE_POLICY_VERSION_MINIMUM 3.5)
foreach(name jansson libcsv libmd utf8proc zlib)
  file(GLOB found ${SOURCES}/${name}-*)
  set(${name} ${found})
endforeach()

foreach(option JANSSON_BUILD_DOCS JANSSON_EXAMPLES)
  option(${option} "" OFF)
endforeach()
option(JANSSON_WITHOUT_TESTS "" ON)
add_subdirectory(${jansson} jansson)

# The others are a few files each, and need no configuring.
function(plain_library name package)
  cmake_parse_arguments("" "" "" "SOURCES;HEADERS;DEFINITIONS;CFLAGS" ${ARGN})
  add_library(${name} STATIC ${_SOURCES})
  list(TRANSFORM _HEADERS REPLACE "/[^/]+$" "" OUTPUT_VARIABLE folders)
  target_include_directories(${name} PRIVATE ${folders} ${PROJECT_BINARY_DIR})
  target_compile_definitions(${name} PRIVATE ${_DEFINITIONS})
  file(WRITE ${PROJECT_BINARY_DIR}/${package}.pc "Name: ${package}\nDescription: ${package}\nVersion: 1\n"
    "Cflags: -I${CMAKE_INSTALL_PREFIX}/include ${_CFLAGS}\nLibs: -L${CMAKE_INSTALL_PREFIX}/lib -l${name}\n")
  install(TARGETS ${name})
  install(FILES ${_HEADERS} TYPE INCLUDE)
  install(FILES ${PROJECT_BINARY_DIR}/${package}.pc DESTINATION lib/pkgconfig)
endfunction()

plain_library(csv libcsv SOURCES ${libcsv}/libcsv.c HEADERS ${libcsv}/csv.h)
file(CONFIGURE OUTPUT config.h CONTENT "")
plain_library(md libmd SOURCES ${libmd}/src/sha2.c HEADERS ${libmd}/include/sha2.h DEFINITIONS SHA256_ONLY SHA2_UNROLL_TRANSFORM)
plain_library(utf8proc libutf8proc SOURCES ${utf8proc}/utf8proc.c HEADERS ${utf8proc}/utf8proc.h DEFINITIONS UTF8PROC_STATIC
  CFLAGS -DUTF8PROC_STATIC)
file(GLOB zlib_sources ${zlib}/*.c)
plain_library(z zlib SOURCES ${zlib_sources} HEADERS ${zlib}/zlib.h ${zlib}/zconf.h DEFINITIONS HAVE_UNISTD_H
  $<$<BOOL:${APPLE}>:fdopen=fdopen>) # or zlib takes the system for Mac OS 9, and defines it away
