# Includes point one way (docs/architecture.md), and the library has no function that nothing calls.
. "$(dirname "$0")/common.sh"
may_not() { forbid -r "^#include [\"<](\.\./)*($1)" "${@:2}"; }
may_not '(backend|core|cpu|cuda|opencl)/' include tools/cli tools/bench tools/quality python/extension examples
may_not '(backend|core|cpu|cuda|isorand|opencl|tools)/' platform
may_not '(core|cpu|cuda|opencl|tools)/' backend
may_not '(core|cuda|opencl|tools)/' cpu
may_not '(core|cpu|opencl|tools)/' cuda
may_not '(core|cpu|cuda|tools)/' opencl
may_not '(cuda|opencl|tools)/' core
may_not 'backend/(job|layout|plan|sort|transform)|cpu/(cpu|isa)|isorand/element/(half|philox|threefry|v1|xoshiro)' cpu/oracle

# A name that is neither exported nor used by another file must at least be used in its own.
symbols() { nm "$@" | awk 'NF >= 2 { print $NF }' | sort -u; }
symbols -g --defined-only "$build/lib/libisorand.a" >"$scratch/defined"
{ symbols -u "$build/lib/libisorand.a" && symbols -D --defined-only "$build/lib/libisorand.so"; } | sort -u >"$scratch/used"
comm -23 "$scratch/defined" "$scratch/used" | while read -r name; do
    [ "$(grep -rwh "$name" backend core cpu cuda opencl platform python/extension tools/cli | wc -l)" -gt 2 ] || echo "$name is not used"
done | forbid .
