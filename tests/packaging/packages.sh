#!/usr/bin/env bash
# Each way into a user's project. Usage: packages.sh BUILD_FOLDER LLVM_DIR [TEST...]
here=$(realpath "$(dirname "$0")")
source "$here/../support/script.sh"
sources=$(realpath "$here/../..") build=$1 llvm=$2
shift 2

# builds_consumer CMAKE_ARGUMENTS...
builds_consumer() {
    exits 0 cmake -G Ninja -S "$here/consumer" -B consumer -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON "$@"
    exits 0 cmake --build consumer
    exits 0 consumer/consumer
    is "$out" 49
    exits 0 consumer/shipped 11
    is "$out" 100
    exits 0 readelf -d consumer/shipped
    lacks "$out" liblambent.so
}

test_tarball() {
    need pkg-config readelf nm
    exits 0 cpack --config "$build/CPackConfig.cmake" -G TGZ -B packed
    local prefix="$PWD/moved here" library
    mkdir "$prefix"
    tar xf packed/lambent-[0-9]*.tar.gz -C "$prefix" --strip-components=1
    is "$(grep -rlF -e "$sources" -e "$build" "$prefix" --include='*.cmake' --include='*.pc')" ""

    library=$(find "$prefix" -name liblambent.so)
    exits 0 readelf -d "$library" "$prefix/bin/lambent"
    has "$out" "soname: [liblambent.so.0.2]"
    lacks "$out" LLVM
    lacks "$out" libz3
    lacks "$out" "$build"
    if grep -qx 'CMAKE_BUILD_TYPE:STRING=Release' "$build/CMakeCache.txt"; then
        exits 0 readelf -SW "$library"
        lacks "$out" .debug_ # Valgrind 3.19 cannot read LLVM's.
    fi
    exits 0 nm -DC --defined-only "$library"
    has "$out" "lambent::stats()"
    is "$(nm -D --defined-only "$library" | grep -Ev ' _Z(T[A-Z])?NK?7lambent')" ""

    builds_consumer -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_DISABLE_FIND_PACKAGE_LLVM=ON

    exits 0 env CXXFLAGS="${CXXFLAGS:-} -O0" "$prefix/bin/lambent" play mandelbrot --once -- --size 24
    has "$err" "picture: $(pwd -P)/mandelbrot.png"
    holds cmp mandelbrot.cpp "$sources/examples/mandelbrot.cpp"

    mv "$prefix" moved_again # pkg-config's output is split at spaces.
    PKG_CONFIG_PATH=$(dirname "$(find "$PWD/moved_again" -name lambent.pc)")
    export PKG_CONFIG_PATH
    # shellcheck disable=SC2046,SC2086
    exits 0 "$CXX" ${CXXFLAGS:-} -std=c++20 "$here/consumer/main.cpp" $(pkg-config --cflags --libs lambent) -o by_hand
    exits 0 env LD_LIBRARY_PATH="$(pkg-config --variable=libdir lambent)" ./by_hand
    is "$out" 49

    # A shipped program needs only the runtime's own tarball, and the export.
    # shellcheck disable=SC2046,SC2086
    exits 0 "$CXX" ${CXXFLAGS:-} -std=c++20 "$here/consumer/main.cpp" $(pkg-config --cflags --libs lambent-runtime) -o shipped
    mkdir runtime
    tar xf packed/lambent-runtime-*.tar.gz -C runtime
    is "$(find runtime -name '*.so*' -type f -printf '%f\n' | cut -d. -f1)" liblambent_runtime
    exits 0 env LD_LIBRARY_PATH="$(dirname "$(find "$PWD/runtime" -name liblambent_runtime.so.0.2)")" \
        LAMBENT_KERNELS=consumer/shipped.kernels ./shipped 4
    is "$out" 9
}

test_deb() {
    need dpkg-deb dpkg-shlibdeps file readelf
    exits 0 cpack --config "$build/CPackConfig.cmake" -G DEB -B packed
    exits 0 dpkg-deb --field packed/lambent-runtime_*.deb Depends
    for package in libtbb12 libfmt libzstd; do has "$out" $package; done
    lacks "$out" -dev
    exits 0 dpkg-deb --field packed/lambent_*.deb Depends
    for package in lambent-runtime libboost-dev libtbb12 libfmt libc6 libstdc++6; do has "$out" $package; done
    lacks "$out" llvm
    for package in packed/*.deb; do dpkg-deb --extract "$package" root; done
    builds_consumer -DCMAKE_PREFIX_PATH="$PWD/root/usr"
    echo $'#include <lambent/stats.hpp>\nint main() { return 7 + lambent::stats().launches; }' >tiny.cpp
    exits 7 root/usr/bin/lambent play tiny.cpp --once
}

test_fetch_content() {
    need git readelf
    mkdir repository
    cp -r "$sources"/{CMakeLists.txt,LICENSE,cmake,support,jit,cache,dsl,backends,runtime,algorithms,tools,examples,tests,bench} repository
    git -C repository init -q -b main
    git -C repository add .
    git -C repository -c user.name=test -c user.email=test@example.org commit -q -m "A copy of the sources"
    local options
    mapfile -t options < <(sed -n 's/^\(LAMBENT_OPENCL\):BOOL=/-D\1=/p' "$build/CMakeCache.txt")
    builds_consumer -DREPOSITORY="file://$PWD/repository" -DLLVM_DIR="$llvm" "${options[@]}" \
        -DCMAKE_CXX_COMPILER_LAUNCHER="bash;$here/reuse_objects.sh;$build" -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON
    is "$(grep -Eo '[a-z_]+[.]dir/' consumer/build.ninja | sort -u | grep -E '^(test_|bench)')" ""
    is "$(find consumer -name 'mandelbrot*.o')" ""
}

test_missing_packages() {
    for pair in LLVM=llvm-22-dev TBB=libtbb-dev fmt=libfmt-dev Boost=libboost-dev zstd=libzstd-dev; do
        exits 1 cmake -G Ninja -S "$sources" -B configured -U 'CMAKE_DISABLE_*' -DLLVM_DIR="$llvm" \
            "-DCMAKE_DISABLE_FIND_PACKAGE_${pair%=*}=ON"
        has "$(xargs <<<"$err")" "apt install ${pair#*=}"
    done
}

run_tests "$@"
