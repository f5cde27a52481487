# AMD's compiler may not reach for approximate instructions or merge a multiply into an f16 conversion, and nothing may spill.
# The second argument is a card.
. "$(dirname "$0")/common.sh"
libraries=$(dirname "$(dpkg -L rocm-device-libs | grep -m1 '/ocml\.bc$')")
unsafe='v_rcp_f32|v_sqrt_f32|v_rsq_f32|v_fma_mix'

assemble() {
    clang-19 -x cl -cl-std=CL1.2 -target amdgcn-amd-amdhsa -mcpu="$1" -mcode-object-version=4 \
        --rocm-device-lib-path="$libraries" -O3 -S -w - -o "$scratch/out.s"
}

{ cat "$build/generated/kernels.cl" && kernel_definitions; } | assemble "$2"
[ "$(grep -c '\.amdhsa_kernel' "$scratch/out.s")" -ge 94 ]
sed '/^study_scan:/,/^\.Lfunc_end/d' "$scratch/out.s" | forbid "$unsafe" # its reciprocals start exact divisions of integers
forbid 'private_segment_fixed_size: +[1-9]' "$scratch/out.s"

# The pattern does see OpenCL's own division.
echo '__kernel void k(__global float *x) { x[0] /= x[1]; }' | assemble gfx1030
grep -qE "$unsafe" "$scratch/out.s"
