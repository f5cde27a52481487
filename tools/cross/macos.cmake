# arm64 macOS, with zig, which brings the system's headers and link stubs. tools/cross/build puts these two on PATH.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER zig cc -target aarch64-macos)
find_program(CMAKE_AR zig-ar REQUIRED)
find_program(CMAKE_RANLIB zig-ranlib REQUIRED)
find_program(CMAKE_INSTALL_NAME_TOOL true) # CMake insists on one; nothing is installed
