# A few quick tests of dieharder's on each arrangement of v1's words. docs/quality.md has the whole battery.
. "$(dirname "$0")/common.sh"
battery() { { "${@:2}" || true; } | dieharder -g 200 -d "$1" -p 20; }

for arrangement in one substreams seeds; do
    for number in 0 3 8 15 100 101; do
        battery $number "$build/bin/isorand_words" $arrangement
    done
done >"$scratch/results"
[ "$(grep -cE 'PASSED|WEAK' "$scratch/results")" = 21 ]
forbid FAILED "$scratch/results"

# It does reject words that lack their top bit.
battery 100 "$build/bin/isorand" gen integer --dtype u32 --high 0x80000000 --seed 0 -n 1e9 --format raw | grep FAILED
