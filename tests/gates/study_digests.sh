# No bit of a statistic of statistics.h has moved.
. "$(dirname "$0")/common.sh"
for device in "${@:2}"; do
    "$build/bin/study_digests" "$device" | diff tests/study_digests.txt -
done
