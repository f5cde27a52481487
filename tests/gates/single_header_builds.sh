# The single header gives the library's bits as C and as C++, with and without GNU's extensions, and refuses a build
# whose flags would change them.
. "$(dirname "$0")/common.sh"
cmake -DOUT="$scratch/isorand_noise.h" -P cmake/SingleHeader.cmake
forbid '#include ("|<isorand)' "$scratch/isorand_noise.h"
expected_latents >"$scratch/expected"

run() { "$@" -I"$scratch" -Wall -Wextra -Wconversion -pedantic -Werror examples/single_header.c -lm -o "$scratch/a" && "$scratch/a"; }
for compiler in 'cc -std=c99 -O0' 'c++ -x c++ -std=c++17 -O3 -march=native' 'clang-19 -x c++ -std=c++17 -O2 -march=native' \
    'clang-19 -std=c99 -O1 -fgnuc-version=0'; do
    run $compiler -ffp-contract=off | cmp - "$scratch/expected"
done

refused() {
    if run "${@:2}" >"$scratch/said" 2>&1; then return 1; fi
    grep -qe "$1" "$scratch/said"
}
refused -fno-fast-math cc -ffast-math
if [ "$(uname -m)" != x86_64 ] || grep -qw fma /proc/cpuinfo; then
    refused 'fused' cc -O2 -march=native
    refused 'fused' clang-19 -O1 -march=native
fi
