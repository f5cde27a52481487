# Each installed header compiles alone, and code shared with OpenCL has no 128-bit "long long" in it.
. "$(dirname "$0")/common.sh"
strict=(-Iinclude -Wall -Wextra -Wconversion -Werror -fsyntax-only)
for header in include/isorand/*.h include/isorand/element/*.h; do
    text="#include <${header#include/}>"$'\n'"extern int unused;"
    cc -std=c99 -pedantic "${strict[@]}" -x c - <<<"$text"
    c++ -std=c++17 "${strict[@]}" -DISORAND_STRICT_FLOAT -x c++ - <<<"$text"
    [[ $header != */element/* ]] || clang-19 -cl-std=CL1.2 "${strict[@]}" -Wno-unused -x cl - <<<"#include <${header#include/}>"
done
forbid 'long long|\b(0x[0-9a-fA-F]+|[0-9]+)[uU]?(LL|ll)\b' "$build/generated/kernels.cl"

# Host code gets no float function unless it promises the flags.
if cc "${strict[@]}" -x c - 2>/dev/null <<<'#include <isorand/element/v1.h>
float f(void) { return isorand_normal_f32(1, &isorand_normal_coefficients); }'; then exit 1; fi
