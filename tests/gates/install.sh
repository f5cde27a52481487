# CPack's packages serve CMake and pkg-config, shared and static, from C and C++, and export nothing but isorand_*.
. "$(dirname "$0")/common.sh"
cpack --config "$build/CPackConfig.cmake" -G 'TGZ;DEB' -B "$scratch" >/dev/null
mkdir "$scratch/prefix"
tar xf "$scratch"/isorand-*.tar.gz -C "$scratch/prefix" --strip-components 1
dpkg-deb -x "$scratch"/isorand_*.deb "$scratch/deb"
dpkg-deb -f "$scratch"/isorand_*.deb Depends | grep -q libjansson
lib=$(dirname "$(find "$scratch/prefix" -name libisorand.a)")
"$scratch/prefix/bin/isorand" gen normal --seed 42 --substream 7 -n 4 >"$scratch/expected"
"$scratch/deb/usr/bin/isorand" gen normal --seed 42 --substream 7 -n 4 | diff "$scratch/expected" -

nm -D --defined-only "$lib/libisorand.so" | awk '{ print $3 }' | sort >"$scratch/exported"
cat include/isorand/*.h | tr '\n' ' ' | grep -oP 'ISORAND_API [^(;#]*?\Kisorand_\w+(?=\()' | sort | diff - "$scratch/exported"
nm -g --defined-only "$lib/libisorand.a" | awk 'NF == 3 { print $3 }' | forbid -v '^isorand_'
readelf -d "$lib/libisorand.so" | grep NEEDED | forbid -v 'lib(c|m|pthread|dl)\.so|ld-linux'

mkdir "$scratch/user"
cp examples/noise.c "$scratch/user"
cmake_example 1 >"$scratch/user/CMakeLists.txt"
echo 'add_executable(static noise.c)
target_link_libraries(static isorand::isorand_static)' >>"$scratch/user/CMakeLists.txt"
for prefix in prefix deb/usr; do
    cmake -S "$scratch/user" -B "$scratch/$prefix/user" -DCMAKE_PREFIX_PATH="$scratch/$prefix" >/dev/null
    cmake --build "$scratch/$prefix/user" >/dev/null
    for program in noise static; do "$scratch/$prefix/user/$program" | diff "$scratch/expected" -; done
done

export PKG_CONFIG_PATH=$lib/pkgconfig LD_LIBRARY_PATH=$lib
for compile in "cc examples/noise.c" "c++ -std=c++11 -Wall -Wextra -pedantic -Werror examples/noise.cpp"; do
    $compile $(pkg-config --cflags --libs isorand) -o "$scratch/noise"
    "$scratch/noise" | diff "$scratch/expected" -
done
cc examples/opencl_main.c $(pkg-config --cflags --libs isorand) -lOpenCL -o "$scratch/opencl_main"
"$scratch/opencl_main" "-I examples -I $scratch/prefix/include"
