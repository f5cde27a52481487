# zig cannot link a bundle, and macOS loads a dynamic library just as well.
set(CMAKE_SHARED_MODULE_CREATE_C_FLAGS -dynamiclib)
