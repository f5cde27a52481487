# The library gets memory and threads only through the calls, named after the build folder, that faults/sweep.c fails.
. "$(dirname "$0")/common.sh"
nm --undefined-only --format=just-symbols "$build/lib/libisorand.a" | sort -u >"$scratch/all"
grep -qx calloc "$scratch/all"
grep -vx "$(printf '%s\n' "${@:2}" 'isorand_.*')" "$scratch/all" >"$scratch/others"
forbid 'alloc|memalign|mmap|mremap|^s?brk$|dup$|asprintf|getline|getdelim|[a-z]open|open[_d]|_create$' "$scratch/others"
