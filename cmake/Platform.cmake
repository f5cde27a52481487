# What the build does differently on each system. docs/porting.md explains it.
add_compile_definitions(_GNU_SOURCE)
set(ISORAND_SYSTEM posix)
