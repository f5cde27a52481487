# The statistic that docs/extending.md lists is the real file, and the engine names it nowhere but in its one row.
. "$(dirname "$0")/common.sh"
file=core/stats/statistics/mann_whitney.c
sed -n '/^    \/\* Mann/,/^    };/s/^\(    \)\?//p' docs/extending.md | diff "$file" -
grep -rl mann_whitney backend core cpu cuda include opencl python/extension python/isorand tools/cli --include='*.[ch]' --include='*.py' |
    sort | diff - <(printf '%s\n' "$file" core/stats/statistics/table.c)
