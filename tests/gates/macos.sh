# The libraries, the command and the extension compile and link for arm64 macOS. Nothing here runs them.
. "$(dirname "$0")/common.sh"
(. tools/setup.sh && need file)
cross=$root/build/cross/macos
tools/cross/build macos -DISORAND_WERROR=ON
for file in bin/isorand lib/libisorand.dylib python/isorand/_core.abi3.so; do
    file -L "$cross/$file" | grep 'Mach-O 64-bit arm64'
done
