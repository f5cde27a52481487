# The tests of the command, and of its parts that are linked into test programs.
target_sources(test_tables PRIVATE ../tools/cli/cells.c)
target_sources(test_text PRIVATE ../tools/cli/element_text.c)
add_executable(fuzz_headers fuzz_headers.c ../tools/cli/array_header.c ../tools/cli/npy_header.c ../tools/cli/safetensors_header.c)
target_link_libraries(fuzz_headers PRIVATE test_support)

foreach(name causes files read_back reports)
  isorand_cli_test(${name})
endforeach()
if(NOT ISORAND_SANITIZE)
  isorand_cli_test(docs)
  isorand_cli_test(large)
endif()
