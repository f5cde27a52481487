# No stream has moved, and every row has a pinned answer.
. "$(dirname "$0")/common.sh"
"$build/bin/digests" oracle | diff tests/digests.txt -
