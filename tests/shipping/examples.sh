#!/usr/bin/env bash
# Each example is exported after one run, and must then print and draw the same through the runtime library, at that
# size and at another. Usage: examples.sh COMMAND [EXAMPLE...]
source "$(dirname "$0")/../support/script.sh"
lambent=$(realpath "$1")
programs=${lambent%/*}
shift

declare -A sizes=(
    [vector_add]="10007 300001" [matrix_types]="11 50" [mandelbrot]="24 131" [distance_image]="70 301"
    [tiled_matmul]="37 130" [block_sum]="5003 300007" [kmeans]="600 70001" [smith_waterman]="3 200"
    [median3d]="19 42" [pair_energy]="1001 100003" [shortest_paths]="500 40000" [backprojection]="32 75"
    [lattice_boltzmann]="5 14" [gauge_theory]="4 6" [ray_tracer]="40 93" [mish]="2000 100000"
    [find_the_bug]="128 640" [arrays]="5003 300007" [heat]="30 201" [conjugate_gradient]="12 70"
    [spectral_flow]="16 36" [molecules]="7 10" [waveform_inversion]="12 27" [fit_image]="12 29" [attention]="130 300"
)
(($# > 0)) || set -- "${!sizes[@]}"
names=("$@")

# These may round otherwise, and then only their own checks are compared. The FFT and the gradient of a stencil for any
# size are other algorithms, and fit_image adds with atomics, so that no two of its runs agree.
rounds_otherwise=" spectral_flow.36 waveform_inversion.27 fit_image.12 fit_image.29 "

# results FOLDER PROGRAM SIZE keeps what it prints, less any times, and its pictures.
results() {
    mkdir "$1"
    exits 0 env -C "$1" "$programs/$2" --size "$3"
    sed -E 's/[0-9.e+-]+ (ms|TFLOP\/s|times as fast)\b/TIME/g; s/loaded from the cache/compiled/' <<<"$out" >"$1/printed"
}

test_examples() {
    export LAMBENT_TUNE=off
    local name first other
    for name in "${names[@]}"; do
        read -r first other <<<"${sizes[$name]}"
        export LAMBENT_CACHE_DIR=$work/$name.cache LAMBENT_KERNELS=$PWD/$name.kernels
        results "$name.$first" "$name" "$first"
        exits 0 "$lambent" cache export "$name.kernels"
        echo "$out"
        results "$name.$other" "$name" "$other"
        for size in "$first" "$other"; do
            results "$name.$size.shipped" "shipped/$name" "$size"
            if [[ $rounds_otherwise == *" $name.$size "* ]]; then
                is "$(grep ^ok: "$name.$size.shipped/printed")" "$(grep ^ok: "$name.$size/printed")"
            else
                exits 0 diff -r "$name.$size" "$name.$size.shipped"
            fi
        done
    done
}

run_tests
