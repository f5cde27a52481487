# The extension, on the stable ABI. Outside a wheel it lands in python/isorand of the build folder, beside links to the
# Python files, so that the tests import the package from there.
# A build for another system names that system's Python.h in ISORAND_PYTHON_INCLUDE, and on Windows its python3.lib in
# ISORAND_PYTHON_LIBRARY.
set(python_include ${ISORAND_PYTHON_INCLUDE})
if(NOT python_include)
  execute_process(COMMAND ${ISORAND_PYTHON} -c "import sysconfig; print(sysconfig.get_path('include'), end='')"
    OUTPUT_VARIABLE python_include COMMAND_ERROR_IS_FATAL ANY)
endif()
if(NOT EXISTS ${python_include}/Python.h)
  message(FATAL_ERROR "The Python package needs Python.h, which is not in ${python_include} (on Debian: python3-dev)")
endif()

execute_process(COMMAND ${ISORAND_PYTHON} -c
  "from sysconfig import get_config_var as v; print(v('EXT_SUFFIX') if v('Py_GIL_DISABLED') else '.abi3.so', end='')"
  OUTPUT_VARIABLE extension_suffix COMMAND_ERROR_IS_FATAL ANY)
if(WIN32)
  string(REPLACE .abi3.so .pyd extension_suffix ${extension_suffix})
endif()

file(GLOB sources CONFIGURE_DEPENDS extension/*.c)
add_library(isorand_extension MODULE ${sources})
set_target_properties(isorand_extension PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX ${extension_suffix}
  C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/isorand)
target_include_directories(isorand_extension PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(isorand_extension SYSTEM PRIVATE ${python_include})
# Python hands every function its module, which none needs.
target_compile_options(isorand_extension PRIVATE ${ISORAND_WARNINGS} -Wno-unused-parameter)
# The library's symbols stay private, so that another copy of it in the process cannot stand in for them.
if(WIN32)
  find_library(ISORAND_PYTHON_LIBRARY python3.lib HINTS ${python_include}/../libs REQUIRED)
  target_link_libraries(isorand_extension PRIVATE ${ISORAND_PYTHON_LIBRARY})
elseif(APPLE) # where the interpreter supplies its own symbols when it loads the extension
  target_link_options(isorand_extension PRIVATE LINKER:-undefined,dynamic_lookup)
else()
  target_link_options(isorand_extension PRIVATE LINKER:--exclude-libs,ALL)
endif()
target_link_libraries(isorand_extension PRIVATE isorand::isorand_static)

if(SKBUILD)
  install(TARGETS isorand_extension DESTINATION isorand)
  install(FILES _isorand_command.py DESTINATION .)
  if(TARGET isorand_cli)
    add_dependencies(isorand_extension isorand_cli)
  endif()
  if(ISORAND_NOTICES) # a folder with the licences of the libraries that are linked in
    install(DIRECTORY ${ISORAND_NOTICES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
  endif()
else()
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/isorand)
  file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CMAKE_CURRENT_BINARY_DIR}/isorand/bin SYMBOLIC)
  file(GLOB_RECURSE old_links ${CMAKE_CURRENT_BINARY_DIR}/isorand/*.py)
  foreach(link ${old_links})
    if(NOT EXISTS ${link}) # its module was renamed or removed
      file(REMOVE ${link})
    endif()
  endforeach()
  file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} isorand/*.py)
  foreach(module ${modules} _isorand_command.py)
    get_filename_component(package ${module} DIRECTORY)
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${package})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
  endforeach()
endif()

if(NOT ISORAND_TESTS)
  return()
endif()

# A file tests/test_NAME.py joins a group by its name, and python.core if no group claims it. A test that is marked
# `@pytest.mark.full` runs in python.full instead.
file(GLOB core CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/test_*.py)
macro(isorand_pytest_group group names)
  set(${group} ${core})
  list(FILTER ${group} INCLUDE REGEX "/test_(${names})\\.py$")
  list(FILTER core EXCLUDE REGEX "/test_(${names})\\.py$")
endmacro()
isorand_pytest_group(frameworks "torch.*|diffusers|comfyui|scale_out|dask_frames|docs")
isorand_pytest_group(inference "formulas|metrics|interval_methods|designs|wild|poisson|tracing|classes|scipy")
isorand_pytest_group(checkout comfyui_checkout)
isorand_pytest_group(package package)
isorand_pytest_group(cuda "cuda.*")

# Runs the tests of `files` that `marks` selects. The remaining arguments are more of the environment.
function(isorand_pytest name files marks)
  add_test(NAME python.${name} COMMAND ${ISORAND_PYTHON} -m pytest -q -m ${marks} ${files}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python.${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR};ISORAND=$<TARGET_FILE:isorand_cli>;OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd;${ARGN}")
endfunction()

if(ISORAND_SANITIZE)
  # Python itself frees little at exit, so test_arrays.py looks for leaks instead.
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
  isorand_pytest_group(sanitized "arrays|generator|statistics|audit")
  isorand_pytest(core "${sanitized}" "not full" "LD_PRELOAD=${asan}:libstdc++.so.6" PYTHONMALLOC=malloc
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1)
  return()
endif()
isorand_pytest(core "${core}" "not full")
isorand_pytest(inference "${inference}" "not full")
isorand_pytest(frameworks "${frameworks}" "not full")
isorand_pytest(full "${core};${inference};${frameworks}" full)
set_tests_properties(python.full PROPERTIES LABELS full TIMEOUT 3600)
add_test(NAME quality COMMAND ${ISORAND_PYTHON} -B ${PROJECT_SOURCE_DIR}/tools/quality/distributions.py)
set_tests_properties(quality PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR})
isorand_pytest(package "${package}" "not full")
set_tests_properties(python.package PROPERTIES COST 100) # it is the longest, so it should start first
isorand_pytest(package.full "${package}" full)
set_tests_properties(python.package.full PROPERTIES LABELS full TIMEOUT 3600)
if(TARGET isorand_cuda)
  isorand_pytest(cuda "${cuda}" "not full" LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/stand_in)
endif()
if(checkout AND DEFINED ENV{ISORAND_COMFYUI})
  isorand_pytest(comfyui "${checkout}" "not full" ISORAND_COMFYUI=$ENV{ISORAND_COMFYUI})
endif()
