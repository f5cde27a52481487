# Many threads under TSan, on the CPU, PoCL and the CUDA stand-in. The second argument, if any, is the folder of cuda.h.
. "$(dirname "$0")/common.sh"
flags=(-fsanitize=thread -g1)
devices=(auto opencl)
if [ -e "$build/tests/stand_in/libcuda.so.1" ]; then # with the kernels that the main build compiled
    devices+=(cuda)
    flags+=(-DISORAND_WITH_CUDA)
    cuda=(-isystem "$2" cuda/*.c "$build/generated/cuda_embedded.c")
fi
build_library -DISORAND_OPENCL=ON -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS="${flags[*]}" -DCMAKE_C_FLAGS_DEBUG=-Og
cc "${flags[@]}" -Og -D_GNU_SOURCE -I. -Iinclude tests/faults/{threads,harness,scenarios}.c "${cuda[@]}" \
    "$scratch/build/lib/libisorand.a" -lm -o "$scratch/threads"

# The drivers are not built with TSan, so it must not judge them. gcc 12's cannot start where addresses are very random.
printf "called_from_lib:%s\n" libpocl.so libpocl-devices-pthread.so libLLVM libclang-cpp libstdc++.so libc.so libcuda.so >"$scratch/drivers"
export TSAN_OPTIONS=halt_on_error=1:suppressions=$scratch/drivers LD_LIBRARY_PATH=$build/tests/stand_in
run=()
if setarch -R true 2>/dev/null; then run=(setarch -R); fi
for device in "${devices[@]}"; do
    "${run[@]}" "$scratch/threads" "$device"
done
