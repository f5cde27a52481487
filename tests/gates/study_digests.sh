# No bit of a statistic has moved, and every statistic has pinned answers.
. "$(dirname "$0")/common.sh"
for device in "${@:2}"; do
    "$build/bin/study_digests" "$device" | diff tests/study_digests.txt -
done
