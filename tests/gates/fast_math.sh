# A packager's most careless flags change no bit, with either compiler; nor do they set the float mode of a program.
. "$(dirname "$0")/common.sh"
link=(-L"$scratch/build/lib" -lisorand -lm -Wl,-rpath,"$scratch/build/lib")
for compiler in gcc clang-19; do
    rm -rf "$scratch/build"
    build_library -DCMAKE_C_COMPILER=$compiler -DCMAKE_C_FLAGS="-Ofast -march=native -ffast-math -ffp-contract=fast"
    cc -Iinclude tests/digests.c "${link[@]}" -o "$scratch/digests"
    cc -D_GNU_SOURCE -I. -Iinclude tests/faults/{modes,harness,scenarios}.c "${link[@]}" -o "$scratch/modes"
    for device in cpu cpu:portable oracle; do
        "$scratch/digests" $device | diff tests/digests.txt -
    done
    "$scratch/modes" cpu | diff <("$build/bin/fault_modes" cpu) -
done
