# The default x86-64 build runs on processors without AVX or AVX-512, with the same bits.
. "$(dirname "$0")/common.sh"
for processor in Nehalem Haswell; do
    qemu-x86_64 -cpu $processor "$build/bin/digests" cpu 2>/dev/null | diff tests/digests.txt -
done
