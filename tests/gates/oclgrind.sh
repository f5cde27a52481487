# Races, overruns and misuse of the API, on a device whose work-groups are small and no power of two.
. "$(dirname "$0")/common.sh"
export OCL_ICD_VENDORS=/usr/lib/oclgrind/liboclgrind-rt-icd.so TEST_DEVICE=opencl TEST_DEVICE_IS=Oclgrind
# Its check for uninitialised values stays off: it flags every vector store, and stops at LLVM's freeze instruction.
export OCLGRIND_DATA_RACES=1 OCLGRIND_CHECK_API=1 OCLGRIND_MAX_WGSIZE=48 OCLGRIND_LOG=$scratch/log
"$build/bin/test_opencl" --jobs 1 --filter 'oclgrind/*'
forbid . "$scratch/log" # Oclgrind exits with 0 whatever it finds
OCLGRIND_LOCAL_MEM_SIZE=32768 "$build/bin/study_kernels" opencl small
forbid . "$scratch/log"

# The log does fill when a kernel is wrong: this one writes past the end of the example's buffer.
sed 's/ && 4 \* b + j < count//' examples/noise_kernel.cl >"$scratch/noise_kernel.cl"
sed 's/100003/103/' examples/opencl_main.c | cc -Iinclude -x c - -x none "$build/lib/libisorand.a" -lm -lOpenCL -o "$scratch/wrong"
"$scratch/wrong" "-I $scratch -I include" || true
grep -q 'Invalid write' "$scratch/log"
