# The shared and static libraries, from one set of objects.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

function(isorand_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(${name} PRIVATE ISORAND_STRICT_FLOAT)
  target_compile_options(${name} PRIVATE ${ISORAND_WARNINGS})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  set(objects ${objects} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
endfunction()

file(GLOB common CONFIGURE_DEPENDS backend/*.c core/*.c core/analysis/*.c core/audit/*.c core/check/*.c core/profiles/*.c core/stats/*.c core/stats/*/*.c cpu/*.c cpu/oracle/*.c)
file(GLOB platform CONFIGURE_DEPENDS platform/${ISORAND_SYSTEM}/*.c)
isorand_objects(isorand_common ${common} ${platform})

# cpu/isa is compiled once per instruction set; cpu/isa.c lists the same sets and chooses at run time.
set(sets portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND sets avx2 avx512)
  set(avx2_flags -mavx2 -mfma -mbmi2)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND sets neon)
endif()
file(GLOB loops CONFIGURE_DEPENDS cpu/isa/*.c)
foreach(set ${sets})
  isorand_objects(isorand_${set} ${loops})
  target_compile_definitions(isorand_${set} PRIVATE ISORAND_ISA=${set} ISORAND_ISA_HEADER="${set}.h")
  target_compile_options(isorand_${set} PRIVATE ${${set}_flags})
  # GCC would otherwise pull the interleaved vectors of an engine apart again.
  target_compile_options(isorand_${set} PRIVATE $<$<C_COMPILER_ID:GNU>:-fno-tree-ter>)
  if(NOT CMAKE_BUILD_TYPE STREQUAL Debug AND NOT ISORAND_SANITIZE)
    target_compile_options(isorand_${set} PRIVATE -O3) # these loops exist to be vectorised
  endif()
endforeach()

function(isorand_leave_out option reason)
  if(${option} STREQUAL AUTO OR NOT ${option})
    message(STATUS "isorand: ${reason}")
  else()
    message(FATAL_ERROR "isorand: ${option} is ON, but ${reason}")
  endif()
endfunction()

# Adds a driver, with a file of its kernels embedded as the array `symbol`.
function(isorand_driver name file symbol include_dir)
  string(TOUPPER ${name} upper)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  configure_file(cmake/embed.c.in ${generated}/${name}_embedded.c @ONLY)
  set_source_files_properties(${generated}/${name}_embedded.c PROPERTIES OBJECT_DEPENDS ${file})
  isorand_objects(isorand_${name} ${sources} ${generated}/${name}_embedded.c)
  target_include_directories(isorand_${name} SYSTEM PRIVATE ${include_dir})
  target_compile_definitions(isorand_common PRIVATE ISORAND_WITH_${upper})
  set(objects ${objects} PARENT_SCOPE)
endfunction()

file(GLOB kernel_sources CONFIGURE_DEPENDS include/isorand/element/*.h backend/kernels/*.h backend/kernels/*/*.h backend/weights/*.h backend/*.def)
list(APPEND kernel_sources backend/job.h backend/layout.h backend/resample.h backend/scans.h backend/screen.h backend/sort.h backend/study_job.h backend/transform.h)

set(ISORAND_CUDA_CARDS 50 60 61 70 75 80 90 100 120 CACHE STRING "The compute capabilities that get machine code")

# Sets `targets` to nvcc's flags for the cards that it lists. Machine code runs on later cards of its own generation, and
# the PTX serves every newer one.
function(isorand_cuda_targets targets)
  execute_process(COMMAND ${ISORAND_NVCC} --list-gpu-code OUTPUT_VARIABLE known_cards)
  string(REGEX MATCHALL "sm_[0-9]+" known_cards "${known_cards}")
  set(codes compute_80)
  foreach(card ${ISORAND_CUDA_CARDS})
    if(sm_${card} IN_LIST known_cards AND card LESS 80)
      list(APPEND flags -gencode=arch=compute_${card},code=sm_${card})
    elseif(sm_${card} IN_LIST known_cards)
      string(APPEND codes ,sm_${card})
    endif()
  endforeach()
  set(${targets} ${flags} "-gencode=arch=compute_80,code=[${codes}]" PARENT_SCOPE)
endfunction()

# Sets `problem` if there is no nvcc, or if it cannot compile: it may refuse the host's compiler, or lack its headers.
function(isorand_try_nvcc problem)
  if(NOT ISORAND_NVCC)
    set(${problem} "it needs nvcc, from https://developer.nvidia.com/cuda-downloads" PARENT_SCOPE)
    return()
  elseif(ISORAND_NVCC STREQUAL ISORAND_TRIED_NVCC)
    return()
  endif()
  file(WRITE ${generated}/trial.cu "#include <cuda.h>\n#include <stdint.h>\n__global__ void trial(uint32_t *x) { *x = 1; }\n")
  execute_process(COMMAND ${ISORAND_NVCC} -fatbin --threads 0 -arch=sm_80 ${generated}/trial.cu -o ${generated}/trial.fatbin
    RESULT_VARIABLE status OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(status EQUAL 0)
    set(ISORAND_TRIED_NVCC ${ISORAND_NVCC} CACHE INTERNAL "The nvcc that compiled a trial")
  else()
    set(${problem} "${ISORAND_NVCC} could not compile a trial: ${log}" PARENT_SCOPE)
  endif()
endfunction()

set(cuda_problem "ISORAND_CUDA is OFF")
if(ISORAND_CUDA)
  find_program(ISORAND_NVCC nvcc HINTS ENV CUDA_PATH ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
  set(cuda_problem "")
  isorand_try_nvcc(cuda_problem)
endif()
if(cuda_problem STREQUAL "")
  file(REAL_PATH ${ISORAND_NVCC} nvcc)
  cmake_path(GET nvcc PARENT_PATH cuda_bin)
  find_path(ISORAND_CUDA_INCLUDE cuda.h HINTS ${cuda_bin}/../include ${cuda_bin}/../targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include REQUIRED)
  isorand_cuda_targets(cuda_targets)
  set(ISORAND_NVCC_FLAGS -fmad=false -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include)
  add_custom_command(OUTPUT ${generated}/kernels.fatbin
    COMMAND ${ISORAND_NVCC} -fatbin -Xfatbin=-compress-all --threads 0 ${ISORAND_NVCC_FLAGS}
            ${cuda_targets} ${PROJECT_SOURCE_DIR}/cuda/kernels.cu -o ${generated}/kernels.fatbin
    DEPENDS cuda/kernels.cu ${kernel_sources} COMMENT "Compiling the CUDA kernels" VERBATIM)
  isorand_driver(cuda ${generated}/kernels.fatbin isorand_cuda_fatbin ${ISORAND_CUDA_INCLUDE})
else()
  isorand_leave_out(ISORAND_CUDA "the cuda device is left out; ${cuda_problem}")
endif()

if(ISORAND_OPENCL)
  find_path(ISORAND_OPENCL_INCLUDE CL/cl.h)
endif()
if(ISORAND_OPENCL AND ISORAND_OPENCL_INCLUDE)
  add_custom_command(OUTPUT ${generated}/kernels.cl
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DIN=opencl/kernels.cl -DOUT=${generated}/kernels.cl
            -P ${PROJECT_SOURCE_DIR}/cmake/Flatten.cmake
    DEPENDS opencl/kernels.cl cmake/Flatten.cmake ${kernel_sources} COMMENT "Joining the OpenCL source" VERBATIM)
  isorand_driver(opencl ${generated}/kernels.cl isorand_opencl_source ${ISORAND_OPENCL_INCLUDE})
else()
  isorand_leave_out(ISORAND_OPENCL "the opencl device is left out; it needs CL/cl.h, from Debian's opencl-c-headers")
endif()

file(GLOB single_header_sources CONFIGURE_DEPENDS single_header/* include/isorand/element/*.h)
add_custom_command(OUTPUT ${generated}/isorand_noise.h
  COMMAND ${CMAKE_COMMAND} -DOUT=${generated}/isorand_noise.h -P ${PROJECT_SOURCE_DIR}/cmake/SingleHeader.cmake
  DEPENDS cmake/SingleHeader.cmake cmake/Flatten.cmake cpu/library_math.h cpu/mt19937.h include/isorand/isorand.h
          ${single_header_sources} COMMENT "Joining the single header" VERBATIM)
add_custom_target(isorand_single_header ALL DEPENDS ${generated}/isorand_noise.h)

add_library(isorand SHARED ${objects})
add_library(isorand_static STATIC ${objects})
set_target_properties(isorand PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
isorand_export_api(isorand)
foreach(library isorand isorand_static)
  add_library(isorand::${library} ALIAS ${library})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME isorand)
  target_link_libraries(${library} PRIVATE ${ISORAND_SYSTEM_LIBRARIES})
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
