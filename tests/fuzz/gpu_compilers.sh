#!/usr/bin/env bash
# Usage: gpu_compilers.sh FUZZER COMPILER
source "$(dirname "$0")/../support/script.sh"
fuzzer=$1 compiler=$2
shift 2

test_every_pass_leaves_valid_code() {
    export LAMBENT_VERIFY=1
    exits 0 "$fuzzer" --keep --seed 740 --count "${PROGRAMS:-12}" cpu
    exits 0 "$fuzzer" --keep --stray --count "${PROGRAMS:-12}" cpu
    exits 0 "$compiler"
    has "$out" "width=4"
    has "$out" "unroll=16"
    command -v ptxas >/dev/null || return 0
    for file in *.ptx; do [[ ! -s $file ]] || exits 0 ptxas -O0 -arch=sm_90 "$file"; done
}

run_tests "$@"
