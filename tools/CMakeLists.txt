find_package(PkgConfig)
if(PkgConfig_FOUND)
  pkg_check_modules(CLI IMPORTED_TARGET GLOBAL jansson>=2.13 libmd libutf8proc zlib)
endif()
find_library(ISORAND_LIBCSV csv)
if(NOT CLI_FOUND OR NOT ISORAND_LIBCSV)
  message(FATAL_ERROR "The isorand command needs pkg-config, jansson, libcsv, libmd, utf8proc and zlib (on Debian: "
                      "pkg-config libjansson-dev libcsv-dev libmd-dev libutf8proc-dev zlib1g-dev). "
                      "-DISORAND_CLI=OFF builds the library alone.")
endif()

find_package(Iconv REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cli/*.c ../platform/command/${ISORAND_SYSTEM}/*.c
  ../platform/command/${ISORAND_SYSTEM}/*.rc)
set(symbol isorand_arrow_reader)
set(file ${CMAKE_CURRENT_SOURCE_DIR}/cli/formats/arrow_reader.py)
configure_file(../cmake/embed.c.in ${generated}/arrow_reader.c @ONLY)
set_source_files_properties(${generated}/arrow_reader.c PROPERTIES OBJECT_DEPENDS ${file})
add_executable(isorand_cli ${sources} ${generated}/arrow_reader.c)
set_target_properties(isorand_cli PROPERTIES OUTPUT_NAME isorand)
target_include_directories(isorand_cli PRIVATE cli ${PROJECT_SOURCE_DIR})
target_compile_options(isorand_cli PRIVATE ${ISORAND_WARNINGS})
target_link_libraries(isorand_cli PRIVATE isorand::isorand_static PkgConfig::CLI ${ISORAND_LIBCSV} Iconv::Iconv m)
if(ISORAND_INSTALL)
  install(TARGETS isorand_cli)
endif()

add_library(isorand_ours MODULE bench/ours.c)
target_compile_options(isorand_ours PRIVATE ${ISORAND_WARNINGS})
target_link_libraries(isorand_ours PRIVATE isorand::isorand_static)

add_executable(isorand_words quality/words.c)
target_compile_options(isorand_words PRIVATE ${ISORAND_WARNINGS})
target_link_libraries(isorand_words PRIVATE isorand::isorand_static)
