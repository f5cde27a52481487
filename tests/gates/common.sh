# Sourced by each gate, whose first argument is the build folder.
set -euo pipefail
build=$1
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$root"

# Fails, showing the lines, if the pattern occurs in the files.
forbid() {
    local status=0
    grep -nE "$@" >"$scratch/found" || status=$?
    head "$scratch/found"
    [ $status = 1 ]
}

# Builds the library alone in $scratch/build, with more CMake arguments.
build_library() {
    cmake -S . -B "$scratch/build" -G Ninja -DISORAND_{CLI,CUDA,OPENCL}=OFF -DISORAND_WERROR=ON "$@" >/dev/null
    cmake --build "$scratch/build"
}

# Prints CMake example number $1 of docs/c-api.md.
cmake_example() {
    awk -v wanted="$1" '/^```$/ { inside = 0 } inside { print } /^```cmake$/ { inside = ++seen == wanted }' docs/c-api.md
}

# Prints the lines that, after the OpenCL source, define every kernel.
kernel_definitions() {
    sed -n '/^#define KERNEL/,$p' cuda/kernels.cu | cc -E -P -I. -
}

# Prints what examples/single_header.c must.
expected_latents() {
    local profile
    for profile in v1 a1111 torch-cpu 'torch-cuda --card 196608'; do
        "$build/bin/isorand" gen normal --seed 42 -n 65536 --device oracle --format raw --profile $profile
    done | python3 -c 'import array, sys; print(*(f"{x:.9g}" for x in array.array("f", sys.stdin.buffer.read())), sep="\n")'
}
