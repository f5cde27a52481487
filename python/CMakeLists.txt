# The extension, on the stable ABI. Outside a wheel it lands in python/isorand of the build folder, beside links to the
# Python files, so that the tests import the package from there.
execute_process(COMMAND ${ISORAND_PYTHON} -c "import sysconfig; print(sysconfig.get_path('include'), end='')"
  OUTPUT_VARIABLE python_include COMMAND_ERROR_IS_FATAL ANY)
if(NOT EXISTS ${python_include}/Python.h)
  message(FATAL_ERROR "The Python package needs Python.h, which is not in ${python_include} (on Debian: python3-dev)")
endif()

file(GLOB sources CONFIGURE_DEPENDS extension/*.c)
add_library(isorand_extension MODULE ${sources})
set_target_properties(isorand_extension PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
  C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/isorand)
target_include_directories(isorand_extension SYSTEM PRIVATE ${python_include})
# Python hands every function its module, which none needs.
target_compile_options(isorand_extension PRIVATE ${ISORAND_WARNINGS} -Wno-unused-parameter)
# The library's symbols stay private, so that another copy of it in the process cannot stand in for them.
target_link_options(isorand_extension PRIVATE LINKER:--exclude-libs,ALL)
target_link_libraries(isorand_extension PRIVATE isorand::isorand_static)

if(SKBUILD)
  install(TARGETS isorand_extension DESTINATION isorand)
else()
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} isorand/*.py)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/isorand)
  foreach(module ${modules})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
  endforeach()
endif()

if(NOT ISORAND_TESTS)
  return()
endif()

# Runs the named files of tests/. The remaining arguments are more of the environment.
function(isorand_pytest name files)
  list(TRANSFORM files REPLACE ".+" "python/tests/test_\\0.py")
  add_test(NAME python.${name} COMMAND ${ISORAND_PYTHON} -m pytest -q ${files} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python.${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR};ISORAND=$<TARGET_FILE:isorand_cli>;OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd;${ARGN}")
endfunction()

if(ISORAND_SANITIZE)
  # Python itself frees little at exit, so test_arrays.py looks for leaks instead.
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
  isorand_pytest(core "arrays;generator;statistics;audit" "LD_PRELOAD=${asan}:libstdc++.so.6" PYTHONMALLOC=malloc
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1)
  return()
endif()
isorand_pytest(core "arrays;generator;statistics;audit;process;scipy")
isorand_pytest(frameworks "torch;diffusers;scale_out;docs")
add_test(NAME quality COMMAND ${ISORAND_PYTHON} -B ${PROJECT_SOURCE_DIR}/tools/quality/distributions.py)
set_tests_properties(quality PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR})
isorand_pytest(package package)
set_tests_properties(python.package PROPERTIES COST 100) # it is the longest, so it should start first
if(TARGET isorand_cuda)
  isorand_pytest(cuda cuda LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/stand_in)
endif()
