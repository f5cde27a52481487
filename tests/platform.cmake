# Other systems, and the single header.
foreach(name exact_fma single_header)
  isorand_test(${name} cpu test_${name})
endforeach()
# The second is for the linters; the gate builds it again.
add_library(single_header_example OBJECT ../examples/single_header.c)
foreach(target test_single_header single_header_example)
  add_dependencies(${target} isorand_single_header)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated ${PROJECT_SOURCE_DIR}/include)
endforeach()

if(NOT ISORAND_SANITIZE)
  isorand_gate(platform)
  isorand_gate(single_header_builds)
  isorand_gate(windows ${ISORAND_PYTHON})
  isorand_gate(macos)
  set_tests_properties(windows macos PROPERTIES LABELS full TIMEOUT 3600)
endif()
