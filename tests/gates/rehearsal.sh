# tools/gpu-check with a real kit, on the CUDA stand-in, from a copy that holds only what would be carried to a card. The
# steps that need the rest of NVIDIA's runtime are left out.
. "$(dirname "$0")/common.sh"
mkdir "$scratch"/{built,carried}
git ls-files -z | tar -c --null -T - | tee >(tar -xC "$scratch/built") | tar -xC "$scratch/carried"
wait
cmake -S "$scratch/built" -B "$scratch/built/build/card" -DISORAND_CUDA_CARDS=90 >/dev/null
bash "$scratch/built/tools/gpu-check" --prepare >"$scratch/log" 2>&1 || { tail -n 30 "$scratch/log" && exit 1; }
mv "$scratch/built/build-gpu" "$scratch/carried"
rm -r "$scratch/built"
chmod -x "$scratch"/carried/build-gpu/bin/*

LD_LIBRARY_PATH=$build/tests/stand_in OCL_ICD_VENDORS=/nonexistent RESULTS=$scratch LIMIT=${LIMIT:-1500} \
    bash "$scratch/carried/tools/gpu-check" audit costs
tar -xzf "$scratch/gpu-check.tar.gz" -C "$scratch"
for name in audit-cuda0 audit-studies-cuda0 audit-kernels-cuda0 costs-cuda0; do
    grep -qE "^$name +ok" "$scratch/gpu-check/summary"
done
grep -q '^gpu_opening' "$scratch/gpu-check/costs-cuda0.log"
grep -q isorand-audit "$scratch/gpu-check/audit-cuda0.json"
