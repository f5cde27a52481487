# FetchContent from a git URL gives an optimised library, and adds nothing to what the user's project installs.
. "$(dirname "$0")/common.sh"
mkdir "$scratch/repository" "$scratch/user"
cp -r CMakeLists.txt cmake backend core cpu cuda include opencl platform single_header "$scratch/repository"
for step in init 'add .' '-c user.name=test -c user.email=test@example.invalid commit -m test' 'branch -M main'; do
    git -C "$scratch/repository" $step >/dev/null 2>&1
done
cp examples/noise.c "$scratch/user"
cmake_example 2 | sed "s#file:///path/to/isorand#file://$scratch/repository#" >"$scratch/user/CMakeLists.txt"
cmake -S "$scratch/user" -B "$scratch/build" -G Ninja -DISORAND_CUDA=OFF -DCMAKE_EXPORT_COMPILE_COMMANDS=ON >/dev/null
cmake --build "$scratch/build" >/dev/null
"$scratch/build/noise" | diff <("$build/bin/isorand" gen normal --seed 42 --substream 7 -n 4) -
grep '"command".*core/stats/judge.c' "$scratch/build/compile_commands.json" | grep -q -- ' -O3 '
cmake --install "$scratch/build" --prefix "$scratch/prefix" >/dev/null
[ ! -e "$scratch/prefix" ]
