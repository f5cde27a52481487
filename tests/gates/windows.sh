# Built with MinGW-w64 and run under Wine, the libraries, the command and the package give the bits that Linux gives.
# The second argument is a Python with pytest and NumPy.
. "$(dirname "$0")/common.sh"
(. tools/setup.sh && need wine wine64)
cross=$root/build/cross/windows
tools/cross/build windows -DISORAND_WERROR=ON -DISORAND_CUDA=OFF
export WINEPREFIX=$root/build/cross/wine WINEDEBUG=-all WINEPATH=$cross/bin LC_ALL=C.UTF-8
mkdir -p "$WINEPREFIX"
wineserver -p
trap 'wineserver -k; rm -rf "$scratch"' EXIT
wine wineboot --init >/dev/null 2>&1

compile() { x86_64-w64-mingw32-gcc -D_UCRT -specs="$cross/ucrt.specs" -O2 -ffp-contract=off -Iinclude "$@"; }
compile tests/digests.c "$cross/lib/libisorand.a" -o "$scratch/digests.exe"
compile tests/study_digests.c "$cross/bin/libisorand.dll" -o "$scratch/study_digests.exe"
devices=$(wine "$cross/bin/isorand.exe" devices --json | grep -oE '"(oracle|cpu(:[a-z0-9]+)?)"' | tr -d '"')
grep -q cpu:portable <<<"$devices"
check() {
    wine "$scratch/$1.exe" "$2" | diff --strip-trailing-cr "tests/$1.txt" -
    echo "$1 on $2${WINEDLLOVERRIDES:+, with the C runtime of Microsoft}: the same"
}
for device in $devices; do
    check digests "$device"
    check study_digests "$device"
done
# The printf of Wine rounds ties away from zero, so MinGW-w64 prints.
compile -D__USE_MINGW_ANSI_STDIO=1 -I"$cross/generated" examples/single_header.c -o "$scratch/single_header.exe"
wine "$scratch/single_header.exe" | diff --strip-trailing-cr -q <(expected_latents) -

# Wine has a C runtime of its own. Windows's comes with conda-forge's Python.
cp "$cross-imports/conda/ucrtbase.dll" "$scratch"
for device in oracle cpu; do
    WINEDLLOVERRIDES=ucrtbase=n check digests $device
    WINEDLLOVERRIDES=ucrtbase=n check study_digests $device
done

ISORAND=$build/bin/isorand ISORAND_CROSS=$cross "$2" -B -m pytest -q -p no:cacheprovider --confcutdir tests/windows tests/windows
