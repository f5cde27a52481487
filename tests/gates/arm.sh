# The same bits on Arm, with and without NEON.
. "$(dirname "$0")/common.sh"

build_library -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc
aarch64-linux-gnu-gcc -O2 -static -Iinclude tests/digests.c "$scratch/build/lib/libisorand.a" -lm -o "$scratch/arm" 2>/dev/null
for device in cpu:neon cpu:portable oracle; do
    qemu-aarch64 "$scratch/arm" $device | diff tests/digests.txt -
done
