# NVIDIA's compiler may neither fuse, approximate nor flush our floats, nor spill; fills store 16 bytes and never divide.
. "$(dirname "$0")/common.sh"
nvcc=("$2" -I. -Iinclude -arch=sm_90)
unsafe='\.ftz|\.approx|\.full|\b(add|sub|mul|mad)\.f(32|64)'

# No -fmad=false here: a user's kernel may lack it.
"${nvcc[@]}" -ptx cuda/kernels.cu -o "$scratch/all.ptx"
sed '/\.entry study_tally/,/^}/d' "$scratch/all.ptx" | forbid "$unsafe" # a screen's bounds allow for any rounding
sed -n '/\.entry fill_v1_/,/^}/p' "$scratch/all.ptx" >"$scratch/v1.ptx"
forbid '\b(div|rem)\.' "$scratch/v1.ptx"
[ "$(grep -c 'st\.global\.v4' "$scratch/v1.ptx")" -ge "$(grep -c '\.entry' "$scratch/v1.ptx")" ]
"${nvcc[@]}" -cubin -Xptxas -v "$scratch/all.ptx" -o "$scratch/all.cubin" 2>"$scratch/report"
grep -q 'bytes stack frame' "$scratch/report"
forbid '[1-9][0-9]* bytes (stack frame|spill)' "$scratch/report"

# The pattern does see a build that would change bits.
"${nvcc[@]}" -ptx --use_fast_math examples/noise_kernel.cu -o "$scratch/fast.ptx"
grep -qE "$unsafe" "$scratch/fast.ptx"

for program in examples/cuda_main.cu tests/card/streams.cu tools/capture/card.cu; do
    "${nvcc[@]}" "$program" "$build/lib/libisorand.a" -o "$scratch/program"
done
