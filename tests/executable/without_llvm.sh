#!/usr/bin/env bash
# Usage: without_llvm.sh WRITER RUNNER RUNTIME_LIBRARY
source "$(dirname "$0")/../support/script.sh"
writer=$1 runner=$2 library=$3
shift 3

test_runs_without_llvm() {
    need readelf nm
    exits 0 "$writer" kernel.bin
    exits 0 "$runner" kernel.bin
    has "$out" "4 8 14"
    has "$out" "this program has only Lambent's runtime"

    exits 0 readelf -d "$runner" "$library"
    lacks "$out" LLVM
    lacks "$out" liblambent.so
    exits 0 nm -DC "$library"
    has "$out" "lambent::jit::decode"
    exits 0 nm -C "$library" "$runner"
    lacks "$out" llvm::
}

run_tests "$@"
