# A packager's most careless flags, and the other compiler, change no bit.
. "$(dirname "$0")/common.sh"
build_library -DCMAKE_C_COMPILER=clang-19 -DCMAKE_C_FLAGS="-Ofast -march=native -ffast-math -ffp-contract=fast"
cc -Iinclude tests/digests.c -L"$scratch/build/lib" -lisorand -Wl,-rpath,"$scratch/build/lib" -o "$scratch/digests"
for device in cpu cpu:portable oracle; do
    "$scratch/digests" $device | diff tests/digests.txt -
done
