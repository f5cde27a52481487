# Races, overruns and misuse of the API, on a device whose work-groups are small and no power of two.
. "$(dirname "$0")/common.sh"
export OCL_ICD_VENDORS=/usr/lib/oclgrind/liboclgrind-rt-icd.so TEST_DEVICE=opencl TEST_DEVICE_IS=Oclgrind
export OCLGRIND_DATA_RACES=1 OCLGRIND_UNINITIALIZED=1 OCLGRIND_CHECK_API=1 OCLGRIND_MAX_WGSIZE=48 OCLGRIND_LOG=$scratch/log
"$build/bin/test_opencl" --jobs 1 --filter 'oclgrind/*'
forbid . "$scratch/log" # Oclgrind exits with 0 whatever it finds
