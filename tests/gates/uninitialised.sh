# No kernel of a statistic acts on memory that was never written, by Oclgrind. Its check needs code that is neither optimised
# nor inlined. It remembers a released buffer's state for the next one, so each case has a process of its own.
# A write to part of a buffer makes it forget the rest, so the case of max-T, which writes its floors so, is left out.
# For the same reason, a table that passes through the weights' buffer must be large enough to fill it.
. "$(dirname "$0")/common.sh"
export OCL_ICD_VENDORS=/usr/lib/oclgrind/liboclgrind-rt-icd.so OCLGRIND_UNINITIALIZED=1 OCLGRIND_LOG=$scratch/log
export OCLGRIND_MAX_WGSIZE=48 OCLGRIND_LOCAL_MEM_SIZE=32768 OCLGRIND_BUILD_OPTIONS='-cl-opt-disable -Dalways_inline= -Dinline='
cases=$(sed -n '/^static const trial small_trials/,/^};/p' tests/card/study_kernels.c | grep '^    {"' | grep -vn CURVED_MAXIMA | cut -d: -f1)
for case in $cases; do
    "$build/bin/study_kernels" opencl small "$case"
    forbid . "$scratch/log"
done

# The log does fill when work-items read local memory before others have written it.
OCLGRIND_BUILD_OPTIONS+=' -Dbarrier(flags)=' "$build/bin/study_kernels" opencl small 3 2>/dev/null || true
grep -qi 'uninitialized' "$scratch/log"
