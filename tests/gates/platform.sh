# Outside platform/, the product names no system, and includes and calls only what all three systems have.
. "$(dirname "$0")/common.sh"
mapfile -t sources < <(find backend core cpu cuda opencl python/extension tools/cli -name '*.[ch]')
forbid '^#include <(dirent|dlfcn|fcntl|io|locale|malloc|poll|pthread|sched|spawn|threads|unistd|windows|sys/.*)\.h>' "${sources[@]}"
forbid '\b(_WIN32|_WIN64|__MINGW(32|64)__|__APPLE__|__linux__|__GLIBC__|long double)\b' "${sources[@]}"
calls='pthread_\w+|sched_\w+|dl(open|sym|close)|aligned_alloc|posix_memalign|clock_gettime|getpid|getentropy|sysconf|madvise'
calls+='|mmap|isatty|fileno|mkstemp|fopen|gzopen|fseek|ftell|open_memstream|fmemopen|getline|qsort_r|basename|strverscmp|(at_)?quick_exit'
calls+='|strtoul|strtol|strtold|labs|lround|lrint|__builtin_(clz|ctz|popcount)l' # long has 32 bits on Windows
forbid "\\b($calls)\\(" "${sources[@]}"
