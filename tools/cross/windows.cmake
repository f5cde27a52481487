# x86-64 Windows, with Debian's MinGW-w64. That defaults to msvcrt.dll, so its specs are turned to the Universal C Runtime.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)

execute_process(COMMAND ${CMAKE_C_COMPILER} -dumpspecs OUTPUT_VARIABLE specs COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE -lmsvcrt -lucrt specs "${specs}")
file(WRITE ${CMAKE_BINARY_DIR}/ucrt.specs "${specs}")
set(CMAKE_C_FLAGS_INIT "-D_UCRT -specs=\"${CMAKE_BINARY_DIR}/ucrt.specs\"")
