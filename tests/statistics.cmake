# The tests of the statistics engine.
target_link_libraries(test_statistics PRIVATE mpfr)

isorand_test(results cpu test_statistics --filter results/*)
isorand_test(model cpu ${ISORAND_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/exact_model.py $<TARGET_FILE:isorand_cli>)
foreach(device ${devices})
  isorand_test(studies.${device} ${device} test_statistics --filter studies/*)
endforeach()
if(NOT ISORAND_SANITIZE)
  isorand_test(studies.opencl opencl test_statistics --filter studies/*)
  isorand_test(datasets cpu ${ISORAND_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/replay_datasets.py $<TARGET_FILE:isorand_cli> cpu)
  isorand_test(datasets.opencl cpu ${ISORAND_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/replay_datasets.py $<TARGET_FILE:isorand_cli> cpu opencl)
  set_tests_properties(datasets.opencl PROPERTIES LABELS full)
endif()

isorand_test(columns cpu test_columns)
isorand_test(wild cpu test_wild)
if(NOT ISORAND_SANITIZE)
  isorand_test(quality.wild cpu env PYTHONPATH=${PROJECT_BINARY_DIR}/python ${ISORAND_PYTHON} -B
               ${PROJECT_SOURCE_DIR}/tools/quality/wild_size.py)
  set_tests_properties(quality.wild PROPERTIES LABELS full)
endif()

add_executable(study_digests study_digests.c)
target_link_libraries(study_digests PRIVATE isorand::isorand_static m)
isorand_gate(study_digests oracle cpu)

add_executable(fuzz_formulas fuzz_formulas.c)
target_link_libraries(fuzz_formulas PRIVATE isorand::isorand_static m)
isorand_test(fuzz_formulas cpu fuzz_formulas)

if(NOT ISORAND_SANITIZE)
  isorand_test(quality.designs cpu env PYTHONPATH=${PROJECT_BINARY_DIR}/python ${ISORAND_PYTHON} -B
               ${PROJECT_SOURCE_DIR}/tools/quality/designs.py)
  set_tests_properties(quality.designs PROPERTIES LABELS full)
endif()

isorand_test(partial cpu test_partial)
if(NOT ISORAND_SANITIZE)
  isorand_test(partial.opencl opencl test_partial --filter pieces/*)
  isorand_test(quality.poisson cpu env PYTHONPATH=${PROJECT_BINARY_DIR}/python ${ISORAND_PYTHON} -B
               ${PROJECT_SOURCE_DIR}/tools/quality/poisson_coverage.py)
  set_tests_properties(partial.opencl quality.poisson PROPERTIES LABELS full)
endif()
isorand_gate(extending)
