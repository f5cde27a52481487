# Intel's compiler builds the kernels for an Arc card, which has no f64, with no warning and no spill. The second argument
# is a pattern for the lines that define the kernels wanted.
. "$(dirname "$0")/common.sh"

compile() {
    ocloc compile -device dg2 -options "-cl-std=CL1.2 -DISORAND_NO_F64" -file "$1" -out_dir "$scratch" >"$scratch/log" 2>&1
}

kernel_definitions | grep -E "$2" | grep -v 'F64\|BOX_MULLER' >"$scratch/wanted"
cat "$build/generated/kernels.cl" "$scratch/wanted" >"$scratch/kernels.cl"
compile "$scratch/kernels.cl" || { cat "$scratch/log" && exit 1; }
# The screen of many columns has 80 sums for an Arc's 128 registers, and may spill a few.
sed -E '/study_tally .* spilled around [1-8]$/d' "$scratch/log" | forbid -i 'warning|spill'

# The log does show a warning.
echo '__kernel void k(__global int *x) { *x == 1; }' >"$scratch/wrong.cl"
compile "$scratch/wrong.cl"
grep -q warning "$scratch/log"
