# tools/gpu-check, from a copy that holds only a kit with no execute bits: a command that hangs, fails or floods its log
# costs only itself, a failed build loses no kit, and one small archive comes back whatever happens.
. "$(dirname "$0")/common.sh"
mkdir -p "$scratch"/copy/{tools,build-gpu/bin,build/card} "$scratch/path"
cp tools/gpu-check "$scratch/copy/tools"
cd "$scratch/copy"
cat >build-gpu/bin/isorand <<'FAKE'
#!/bin/bash
case "$*" in
devices*) printf '"name": "%s",\n"gpu": %s\n' cpu false opencl:0 "${IS_GPU:-true}" ;;
*--full*) exec sleep 600 ;;
audit*) head -c 17000000 /dev/urandom && exit 1 ;;
bench*) echo "timed with $OCL_ICD_VENDORS and $OCL_ICD_FILENAMES" ;;
esac
FAKE
ln -s /bin/true "$scratch/path/nvidia-smi"
ln -s /bin/false "$scratch/path/cmake"
touch build/card/CMakeCache.txt

# Runs it, expecting the exit status $1, and unpacks the one file that it leaves.
check() {
    local status=0
    rm -rf "$scratch/out" "$scratch/gpu-check"
    env -u OCL_ICD_VENDORS PATH="$scratch/path:$PATH" RESULTS="$scratch/out" LIMIT=3 bash tools/gpu-check "${@:2}" >/dev/null || status=$?
    [ $status = "$1" ]
    [ "$(ls -A "$scratch/out")" = gpu-check.tar.gz ]
    [ "$(stat -c %s "$scratch/out/gpu-check.tar.gz")" -lt $((16 << 20)) ]
    tar -xzf "$scratch/out/gpu-check.tar.gz" -C "$scratch"
}

check 1 audit bench peers
for line in 'build +FAILED' 'audit-opencl0 +FAILED: out of time' 'audit-studies-opencl0 +FAILED' 'audit-kernels-opencl0 +FAILED' \
    'bench +ok' \
    'peers +skipped' 'timings +none counts'; do
    grep -qE "^$line" "$scratch/gpu-check/summary"
done
grep -qs libnvidia-opencl /etc/OpenCL/vendors/* ||
    grep -q 'with libnvidia-opencl.so.1 and libnvidia-opencl.so.1' "$scratch/gpu-check/bench.log"

rm -r build
check 0 bench
IS_GPU=false check 3
rm -r build-gpu
check 2
grep -q '^build  *FAILED' "$scratch/gpu-check/summary"
