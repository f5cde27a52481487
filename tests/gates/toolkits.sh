# Builds with toolkits that are not here, through fakes. The second argument is a Python.
. "$(dirname "$0")/common.sh"
mkdir -p "$scratch"/{bin,include}
touch "$scratch/include/cuda.h"

configure() {
    cmake -S . -B "$scratch/build" -G Ninja -DISORAND_{CLI,OPENCL}=OFF -DISORAND_NVCC="$scratch/bin/nvcc" "$@" >"$scratch/log" 2>&1
}

# An nvcc that cannot compile leaves cuda out of an AUTO build, and stops one that asks for it.
printf '#!/bin/sh\necho "unsupported GNU version"; exit 1\n' >"$scratch/bin/nvcc"
chmod +x "$scratch/bin/nvcc"
configure
grep -q 'cuda device is left out.*unsupported GNU version' "$scratch/log"
forbid 'kernels\.fatbin' "$scratch/build/build.ninja"
if configure -DISORAND_CUDA=ON; then exit 1; fi

# An older one gets the older cards that it lists, and none that it does not.
printf '#!/bin/sh\necho sm_52 sm_61 sm_70 sm_75 sm_80 sm_90\n' >"$scratch/bin/nvcc"
configure
[ "$(grep -oP ',code=\K[^ "]*' "$scratch/build/build.ninja" | xargs)" = 'sm_61 sm_70 sm_75 [compute_80,sm_80,sm_90]' ]

# The extension keeps to the stable ABI, except for a free-threaded Python, which refuses it.
macros() {
    cc -E -dM -I. -Iinclude -I"$("$2" -c 'import sysconfig; print(sysconfig.get_path("include"))')" "$1" python/extension/binding.h
}
macros -UPy_GIL_DISABLED "$2" | grep -c 'define Py_LIMITED_API' >/dev/null
macros -DPy_GIL_DISABLED "$2" | forbid 'define Py_LIMITED_API'
