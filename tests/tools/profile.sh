#!/usr/bin/env bash
# The profile's table, and whose line a library's kernel has. Usage: profile.sh SUBJECT COMMAND [TEST...]
tests=$(realpath "$(dirname "$0")/..")
source "$tests/support/script.sh"
subject=$1 lambent=$2
shift 2
need jq
export LAMBENT_DEVICE=cpu LAMBENT_PROFILE=trace.json

at() { echo "profile_subject.cpp:$(grep -n "// at $1\$" "$tests/tools/profile_subject.cpp" | cut -d: -f1)"; }

# The calls and MB/call of the kernel whose row ends so, and whether its share is that of the copy speed.
row() {
    local speed
    speed=$(grep -o '[0-9.]* GB/s on cpu' <<<"$err" | cut -d' ' -f1)
    grep -E "cpu +kernel $1\$" <<<"$err" | awk -v speed="$speed" '{
        most = 100 * ($5 + 0.05) / (speed - 0.05) + 0.5
        least = 100 * ($5 - 0.05) / (speed + 0.05) - 0.5
        print $2, $4, (least <= $6 + 0 && $6 + 0 <= most) }'
}

test_each_kernel_has_a_row_with_its_bytes() {
    exits 0 "$subject"
    is "$(row "$(at each)")" "3 3.000 1"
    is "$(row "$(at each) #2")" "1 2.000 1"
    is "$(row "few at .*")" "1 0.004 1"
    is "$(row "recorded at .*")" "1 1.000 1"
    has "$err" "MB/call counts each array"
    out=$(<trace.json)
    json_is '[.traceEvents[] | select(.cat == "kernel" and (.name | startswith("few"))) | .args.bytes]' '[4000]'
}

test_a_load_from_disk_is_no_compile() {
    exits 0 "$subject"
    has "$err" "compile $(at each)"
    lacks "$err" "host    load"
    exits 0 "$subject"
    has "$err" "load $(at each)"
    lacks "$err" "host    compile"
}

test_a_library_call_has_the_line_of_its_caller() {
    exits 0 "$subject"
    local table=$err
    for call in fill clone sum expression compound assignment; do
        holds grep -Eq "kernel .*$(at $call)\$" <<<"$table"
        exits 0 "$lambent" cache why "$(at $call)"
        has "$out" "at $(at $call) for cpu"
    done
}

run_tests "$@"
