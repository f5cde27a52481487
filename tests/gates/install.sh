# An installed copy serves CMake and pkg-config, shared and static, and exports nothing but isorand_*.
. "$(dirname "$0")/common.sh"
cmake --install "$build" --prefix "$scratch/elsewhere" >/dev/null
mv "$scratch/elsewhere" "$scratch/prefix"
lib=$(dirname "$(find "$scratch/prefix" -name libisorand.a)")
"$scratch/prefix/bin/isorand" gen normal --seed 42 --substream 7 -n 4 >"$scratch/expected"

nm -D --defined-only "$lib/libisorand.so" | awk '{ print $3 }' | sort >"$scratch/exported"
cat include/isorand/*.h | tr '\n' ' ' | grep -oP 'ISORAND_API [^(;#]*?\Kisorand_\w+(?=\()' | sort | diff - "$scratch/exported"
nm -g --defined-only "$lib/libisorand.a" | awk 'NF == 3 { print $3 }' | forbid -v '^isorand_'
readelf -d "$lib/libisorand.so" | grep NEEDED | forbid -v 'lib(c|m|pthread|dl)\.so|ld-linux'

export PKG_CONFIG_PATH=$lib/pkgconfig LD_LIBRARY_PATH=$lib
cc examples/noise.c $(pkg-config --cflags --libs isorand) -o "$scratch/noise"
"$scratch/noise" | diff "$scratch/expected" -
cc examples/opencl_main.c $(pkg-config --cflags --libs isorand) -lOpenCL -o "$scratch/opencl_main"
"$scratch/opencl_main" "-I examples -I $scratch/prefix/include"

for library in isorand isorand_static; do
    mkdir "$scratch/$library"
    cat >"$scratch/$library/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.21)
project(user C)
find_package(isorand 0.1 REQUIRED)
add_executable(noise $root/examples/noise.c)
target_link_libraries(noise isorand::$library)
END
    cmake -S "$scratch/$library" -B "$scratch/$library/build" -DCMAKE_PREFIX_PATH="$scratch/prefix" >/dev/null
    cmake --build "$scratch/$library/build" >/dev/null
    "$scratch/$library/build/noise" | diff "$scratch/expected" -
done
