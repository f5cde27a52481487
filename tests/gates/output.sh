# A full disk, a closed pipe or a kill leaves no half-written file, an old file as it was, and nothing else.
. "$(dirname "$0")/common.sh"
front=$2
ulimit -c 0
gen=("$build/bin/isorand" gen bits --seed 1 -n 1e5 --device cpu -o x.npy)
audit=("$build/bin/isorand" audit --device cpu --profile v1 --op bits --dtype u32 -o x.npy)
# A container's own file system may lack O_TMPFILE, and then never gets as far as linkat.
if (cd "$scratch" && LD_PRELOAD=$front DISK_FULL_AT=linkat "${gen[@]}" 2>/dev/null); then
    rm -r "$scratch"
    scratch=$(mktemp -d -p /dev/shm)
fi
mkdir "$scratch/here"
cd "$scratch/here"
"${gen[@]}"
mv x.npy ../whole
cases=0
old_text=$'\x93NUMPY old'

stop() {
    echo "$* (old file: $old, DISK_LACKS_TMPFILE: ${DISK_LACKS_TMPFILE-}); the folder has: $(ls -A)" >&2
    cat ../err >&2
    exit 1
}

# Runs a command, which must end with the given status and words, and leave the folder as it was.
# With `litter`, a draft may stay.
expect() {
    local wanted=$1 words=$2 status=0
    shift 2
    rm -f x.npy .isorand-*
    [[ "$*" != *" audit "* ]] || local old_text='{"format": "isorand-audit"}' # only a file of its own kind is replaced
    [ "$old" = no ] || echo "$old_text" >x.npy
    { ("$@"); } 2>../err || status=$?
    [ $status = "$wanted" ] && { [ -z "$words" ] || grep -q "$words" ../err; } || stop "$*: status $status"
    [ -z "${litter-}" ] || rm -f .isorand-*
    if [ "$old" = no ]; then [ -z "$(ls -A)" ]; else [ "$(ls -A; cat x.npy)" = $'x.npy\n'"$old_text" ]; fi || stop "$*"
    cases=$((cases + 1))
}

limited() {
    ulimit -f "$1"
    "${@:2}" >/dev/null
}

into_closed_pipe() {
    mkfifo ../pipe
    exec 8<>../pipe 9>../pipe 8<&-
    rm ../pipe
    env "$@" >&9
}

export LD_PRELOAD=$front
for old in no yes; do
    for lacks in '' yes; do
        if [ -n "$lacks" ]; then export DISK_LACKS_TMPFILE=1; else unset DISK_LACKS_TMPFILE; fi
        expect 2 'cannot write x.npy: File too large' limited 8 "${gen[@]}"
        expect 2 'cannot write x.npy: File too large' limited 390 "${gen[@]}" # the last buffer
        expect 2 'its disk has' limited 8 "${gen[@]:0:5}" -n 1e18 -o x.npy
        expect 2 'cannot write x.npy: No space left' env DISK_FULL_AT=fwrite "${gen[@]}"
        calls=(open fsync fclose)
        [ -n "$lacks" ] || calls+=(linkat)
        [ -z "$lacks" ] && [ $old = no ] || calls+=(rename)
        for call in "${calls[@]}"; do
            expect 2 'cannot write x.npy: No space left' env DISK_FULL_AT="$call" "${gen[@]}"
            expect 2 'cannot write x.npy: No space left' env DISK_FULL_AT="$call" "${audit[@]}" >/dev/null
            litter=$lacks
            [ "$call" != rename ] || litter=yes
            expect 137 '' env DISK_KILL_AT="$call" "${gen[@]}"
            litter=
        done
        for signal in HUP INT QUIT PIPE TERM ALRM USR1 USR2 XCPU ABRT KILL; do
            [ $signal != KILL ] || litter=$lacks
            number=$(kill -l $signal)
            expect $((128 + number)) '' env --default-signal DISK_KILL_AT=fwrite DISK_SIGNAL="$number" "${gen[@]}"
        done
        litter=

        [ $old = no ] || echo "$old_text" >x.npy
        "${gen[@]}"
        cmp x.npy ../whole && [ "$(ls -A)" = x.npy ] || stop "a run that succeeds"
        # With standard output closed, its text must not land in the report.
        rm x.npy
        stdbuf -o0 "${audit[@]}" >&- 2>../err || true
        [ "$(head -c 1 x.npy)" = '{' ] && [ "$(tail -n 1 x.npy)" = '}' ] || stop "a closed standard output"
    done
done
expect 141 '' into_closed_pipe --default-signal=PIPE "${gen[@]:0:7}"
expect 2 'Broken pipe' into_closed_pipe --ignore-signal=PIPE "${gen[@]:0:7}"
expect 2 'No space left' "${gen[@]:0:7}" -o /dev/full
echo "$cases cases"
