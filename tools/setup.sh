# Sourced by run, test and lint: installs what is missing, and builds. Everything here prints to standard error.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_packages=(gcc libc6-dev cmake ninja-build pkg-config libjansson-dev libcsv-dev libmd-dev libutf8proc-dev zlib1g-dev opencl-c-headers)

# Installs those Debian packages that are missing. Where it may not, it names them and fails.
need() {
    local missing=() admin=() name
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian, so these packages are taken to be there: $*" >&2
        return
    fi
    for name; do
        dpkg-query -W -f '${Status}\n' "$name" 2>/dev/null | grep -q 'ok installed' || missing+=("$name")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || admin=(sudo -n)
    echo "Installing ${missing[*]}" >&2
    { "${admin[@]}" apt-get update -qq &&
        "${admin[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"; } >/dev/null </dev/null && return
    echo "Could not install them. As root, run: apt-get install ${missing[*]}" >&2
    return 1
}

# Makes build/venv, and starts to install tools/requirements.txt there; wait for $installer. That is some 5 GB, nearly all
# of it PyTorch's CUDA libraries, so uv fetches it, and a build can go on meanwhile.
need_python_tools() {
    local venv=$root/build/venv list=$root/tools/requirements.txt
    need python3-dev python3-venv
    [ -x "$venv/bin/python" ] || python3 -m venv "$venv"
    {
        cmp -s "$list" "$venv/installed" || {
            "$venv/bin/pip" install -q --disable-pip-version-check "$(grep '^uv==' "$list")" &&
                "$venv/bin/uv" pip install -q --no-cache --no-deps --python "$venv/bin/python" -r "$list" &&
                cp "$list" "$venv/installed"
        } >&2
    } &
    installer=$!
}

# Builds in build/NAME with the given CMake arguments, and shows the log only if that fails.
build_in() {
    local folder=$root/build/$1
    shift
    mkdir -p "$folder"
    (
        flock 9
        if [ ! -e "$folder/build.ninja" ] || [ $# -gt 0 ]; then
            echo "Building in ${folder#"$root/"}" >&2
            cmake -S "$root" -B "$folder" -G Ninja "$@" | sed -n 's/^-- isorand: /Note: /p' >&2 || exit
        fi
        cmake --build "$folder" >"$folder/log" || { grep -v '^\[' "$folder/log" >&2 && exit 1; }
    ) 9>"$folder/lock"
}
