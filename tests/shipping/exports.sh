#!/usr/bin/env bash
# Exports, as a user meets them. Usage: exports.sh COMMAND RUNTIME_LIBRARY MOCK_CUDA_FOLDER [TEST...]
here=$(realpath "$(dirname "$0")")
source "$here/../support/script.sh"
lambent=$1 library=$2 mock_cuda=$3
full=${lambent%/*}/shipping_full shipped=${lambent%/*}/shipping_runtime in_plan=${lambent%/*}/shipping_in_plan
shift 3
export LAMBENT_TUNE=off LAMBENT_KERNELS=app.kernels

# exports TARGETS ARGUMENTS...
exports() { exits 0 "$lambent" cache export app.kernels --target "$1" -- "$full" "${@:2}"; }

runs() {
    exits 0 env LAMBENT_LOG=compile "$shipped" "$@"
    has "$out" "compiles=0"
}

# runs_form FORM ARGUMENTS...
runs_form() {
    runs "${@:2}"
    has "${err##*$'\n'}" "its $1 form"
}

# is_absent CAUSE ARGUMENTS...
is_absent() {
    exits 1 "$shipped" "${@:2}"
    has "$err" "DeviceError: "
    has "$err" "$1"
}

needs_toolkit() {
    need ptxas
    err=$("$lambent" cache export app.kernels --target cuda:sm_80 2>&1) || true
    [[ $err != *libdevice* ]] || skip "it takes libdevice"
}

test_library() {
    need readelf nm strip
    exits 0 readelf -d "$shipped" "$library"
    lacks "$out" LLVM
    lacks "$out" liblambent.so
    exits 0 nm -C "$library"
    lacks "$out" llvm::
    is "$(nm -D --defined-only "$library" | grep -Ev ' _Z(T[A-Z])?NK?7lambent')" ""
    [[ $out != *__[at]san_* ]] || return 0 # A sanitizer makes it several times as large.
    strip -o stripped.so "$library"
    holds test "$(stat -c %s stripped.so)" -le 4000000
}

test_forms() {
    exports cpu scale=1000 rows=1000
    runs_form exact scale=1000
    runs_form exact scale=77
    runs_form "any variables" scale=1000 factor=-4
    runs_form "any variables" scale=1000 offset=1
    runs_form "any numbers" scale=1000 extra=9
    runs_form general scale=1000 step=3
    runs_form general scale=1000 overlap=1
    runs_form exact rows=2000
    for other in width=2 width=9 entry=6; do runs_form "any variables" rows=1000 $other; done

    # An index out of bounds is found as by the full library, though no run before the export had one.
    exits 1 "$full" scale=100 shift=1
    local expected=$err
    has "$expected" "out-of-bounds read"
    exits 1 "$shipped" scale=100 shift=1
    is "$err" "$expected"

    for vectors in sse2 avx2 avx512; do
        LAMBENT_CPU_TARGET=$vectors "$full" >/dev/null 2>&1 || continue
        LAMBENT_CPU_TARGET=$vectors runs scale=9
        has "$err" "form for cpu:$vectors"
    done
}

test_absence() {
    local line
    line=subject.cpp:$(grep -n '.name = "blocks"' "$here/subject.cpp" | cut -d: -f1)
    LAMBENT_KERNELS='' is_absent "$line has to be compiled" blocks=2
    has "$err" LAMBENT_KERNELS
    exports cpu:sse2 scale=5
    is_absent "$line is not among the exported kernels" blocks=2
    has "$err" "lambent cache export"
    LAMBENT_DEVICE=check is_absent '--target "check"' scale=5
    mv app.kernels scale.kernels

    exports cpu:sse2,check blocks=2
    is_absent "not exported for blocks of 64 x 1 x 1 threads" blocks=2 threads=64
    is_absent "that line recorded something else" blocks=2 terms=2
    LAMBENT_DEVICE=check runs blocks=3
    LAMBENT_KERNELS='' runs load=app.kernels load_too=scale.kernels blocks=9 scale=9
    # The full library needs no file, so a program can run before its export exists.
    exits 0 env LAMBENT_KERNELS=nowhere "$full" load=nowhere scale=5
}

test_files() {
    exports cpu:sse2 scale=5
    refused() {
        exits 1 env LAMBENT_KERNELS="$1" "$shipped" scale=5
        has "$err" "cannot load the kernels in"
        has "$err" "$2"
    }
    changed() {
        cp app.kernels changed
        printf %b "$2" | dd of=changed bs=1 seek="$1" conv=notrunc status=none
    }
    refused nowhere "No such file"
    refused . "no regular file"
    refused "$full" "it is no export"
    : >empty
    refused empty "it is empty"
    for size in 7 30 100 -1; do
        head -c $size app.kernels >short
        refused short "copy or export it again"
    done
    changed 16 '\x63'
    refused changed "it has format 99, and this release reads format 1"
    for place in 32 60 $(($(stat -c %s app.kernels) - 20)); do
        changed "$place" 'damage'
        refused changed "its checksum is wrong"
    done
    exits 4 "$lambent" cache ls changed

    # Format 1 can be read for good, though only the build that wrote it runs its code.
    refused "$here/format-1.kernels" "export them again with one release"
    exits 0 "$lambent" cache show "$here/format-1.kernels" --json
    json_is '[.format, .is_this_build, .targets, .kernels]' '[1,false,["cpu:sse2","cuda:sm_80"],1]'
    exits 0 "$lambent" cache ls "$here/format-1.kernels" --json
    json_is '.[] | [.name, .signature]' '["scale","1-D (const i32[:], i32[:], const i32[:])"]'
    exits 0 "$lambent" cache show "$here/format-1.kernels" scale --json
    json_is '[.[0].forms[] | select(.form == "general") | .code]' '["machine code","cubin, sm_80","PTX, compute_80"]'
}

test_command() {
    exits 3 "$lambent" cache export app.kernels
    has "$err" "run the program first"
    exits 0 "$full" scale=5 rows=5
    exits 0 "$lambent" cache export app.kernels --json
    json_is '[.kernels, (.targets | map(.[:4]))]' '[2,["cpu:"]]'
    runs scale=6 rows=6
    cp app.kernels first

    # A trace that has gone comes back when its kernel is loaded, and the same traces give the same file.
    find "$LAMBENT_CACHE_DIR" -name '*.lambent-traces' -delete
    exits 0 "$full" scale=5 rows=5
    is "$out" "cpu compiles=0"
    exits 0 "$lambent" cache export app.kernels
    holds cmp first app.kernels

    for target in cuda cuda:0 cuda:sm_8 cpu:mmx ""; do
        exits 2 "$lambent" cache export app.kernels --target "$target"
        has "$err" "cuda:sm_N"
    done
    exits 2 "$lambent" cache export app.kernels --target cpu:neon
    has "$err" "must be exported on an AArch64 machine"
    exits 1 "$lambent" cache export app.kernels -- "$full" scale=5 shift=1
    exits 3 "$lambent" cache export app.kernels -- "$shipped" scale=5
    exits 4 env LAMBENT_LIBDEVICE=/nowhere "$lambent" cache export app.kernels --target sm80
    has "$err" libdevice
    exits 4 bash -c "trap '' XFSZ; ulimit -f 1; exec \"\$0\" cache export app.kernels" "$lambent"
    holds cmp first app.kernels
    echo thesis >mine
    exits 2 "$lambent" cache export mine
    exits 2 "$lambent" cache export app.kernels --embed mine
    is "$(<mine)" thesis
    is "$(echo *)" "app.kernels first mine"

    exits 0 "$lambent" cache export 'my "app"' -t " CPU: AVX-512" -t avx2,cpu:avx2
    exits 0 "$lambent" cache ls 'my "app"' SCA --json
    json_is '.[] | [.name, .targets]' '["scale",["cpu:avx512","cpu:avx2"]]'
    exits 0 "$lambent" cache ls app.kernels --device cuda --json
    json_is . '[]'
    exits 0 "$lambent" cache show app.kernels rows
    has "$out" general
    exits 3 "$lambent" cache show app.kernels nothing
    exits 3 "$lambent" cache ls nowhere.kernels

    truncate -s -1 "$(find "$LAMBENT_CACHE_DIR" -name '*.lambent-traces' -print -quit)"
    exits 1 "$lambent" cache export app.kernels
    has "$err" "lambent cache prune"
}

# Each size below crosses a point at which an algorithm would choose other kernels.
test_algorithms() {
    exports cpu:sse2 sorts=100 folds=100 matrices=5 transforms=16 sparse=10
    runs sorts=100 folds=100 matrices=5 transforms=16 sparse=10
    runs sorts=2 folds=2 matrices=2 transforms=2 sparse=2
    runs sorts=100000 folds=100000 matrices=300 transforms=1024 sparse=3000
    runs folds=9000000 matrices=17 transforms=1009
}

test_gradients() {
    exports cpu:sse2 slopes=10
    for size in 10 3 40000; do runs slopes=$size; done
    exports cpu:sse2 scale=5
    is_absent "the gradient of the kernel launched at" slopes=10
}

test_gpu_plans() {
    exits 0 "$in_plan" sorts=20000 folds=20000 matrices=40 sparse=700
    exits 0 env SMALL_GPU=1 "$in_plan" sorts=20000 folds=20000
}

# The stand-in for NVIDIA's driver has compute capability 8.0 and little shared memory, and runs nothing.
test_mock_cuda() {
    needs_toolkit
    on_mock() { LD_LIBRARY_PATH=$mock_cuda LAMBENT_DEVICE=${device-cuda:2} LAMBENT_LIBDEVICE=/nowhere "$@" checks=0; }
    exports cuda:sm_75,cuda:sm_80,cuda:sm_90 blocks=2
    on_mock runs blocks=2
    has "$err" "form for cuda:sm_80"
    device='' on_mock runs blocks=2
    is "$out" "cuda:2 compiles=0"

    exports cuda:compute_75 sorts=100
    on_mock runs sorts=1000000
    has "$err" "form for cuda:compute_75"

    exports cuda:sm_80 roomy=300000 blocks=2
    has "$err" 'kernel "roomy" at subject.cpp'
    on_mock is_absent "it needs 300000 bytes of shared memory" roomy=300000
    exports cuda:sm_80 roomy=60000
    on_mock exits 1 "$shipped" roomy=60000
    has "$err" "needs 60000 bytes of shared memory for each block, and cuda:2 allows at most 49152"

    exports cuda:sm_86,cpu:sse2 blocks=2
    on_mock is_absent '--target "cuda:sm_80"' blocks=2
    device='' on_mock runs blocks=2
    is "$out" "cpu compiles=0"
}

# The export is made from a run on the CPU.
on_another_device() {
    exits 0 "$full"
    LAMBENT_DEVICE=cpu exports "$1" scale=100 blocks=2 sorts=100 "${@:2}"
    LAMBENT_LIBDEVICE=/nowhere runs scale=5000 factor=7 blocks=3 sorts=100000
    runs scale=5000 step=2
}

test_opencl() { on_another_device opencl; }

test_cuda() {
    needs_toolkit
    on_another_device cuda:sm_80 folds=100 matrices=5 transforms=16 sparse=10 slopes=10
    runs folds=9000000 matrices=300 transforms=1009 sparse=3000 slopes=40000
}

run_tests "$@"
