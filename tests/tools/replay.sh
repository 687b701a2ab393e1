#!/usr/bin/env bash
# LAMBENT_CAPTURE and `lambent replay`. Usage: replay.sh SUBJECT COMMAND [TEST...]
tests=$(realpath "$(dirname "$0")/..")
source "$tests/support/script.sh"
subject=$1 lambent=$2
shift 2
need jq
export LAMBENT_DEVICE=cpu

at() { echo "replay_subject.cpp:$(grep -n "// at $1\$" "$tests/tools/replay_subject.cpp" | cut -d: -f1)"; }

# captures SETTING SCENE [NAME]
captures() { exits 0 env LAMBENT_CAPTURE="$1" "$subject" "${@:2}"; }

# The last COUNT numbers of a .npy file, as TYPE of od.
numbers() { tail -c $((4 * $2)) "$1" | od -An -v -t "$3" | xargs; }

test_a_race_on_cpu_is_found_by_check_at_its_line() {
    captures race race
    exits 0 "$lambent" replay race.capture
    exits 1 "$lambent" replay race.capture --device check
    has "$out" "race on shared memory in kernel \"race\" at $(at 'race write')"
    has "$out" "conflicts with the read at $(at 'race read')"
    exits 1 "$lambent" replay race.capture --device " Check" --json
    json_is '.runs[0].failure | split(" in ")[0]' "race on shared memory"
}

test_overlaps_are_kept() {
    captures overlap overlap
    exits 1 "$lambent" replay overlap.capture -d check
    has "$out" "in the memory of array 1"
    has "$out" "race on global memory"
}

test_bounds_are_always_checked() {
    export LAMBENT_BOUNDS_CHECK=0
    captures overrun overrun
    exits 1 "$lambent" replay overrun.capture
    has "$out" "out-of-bounds read in kernel \"overrun\" at $(at overrun)"
}

test_the_nth_launch_with_its_numbers_and_arrays() {
    captures " STEPS : 3 " steps
    is "$out" "[60, 61, 62, 63]"
    is "$err" 'lambent: wrote launch 3 of kernel "steps" to "steps.capture"'
    exits 0 "$lambent" replay steps.capture --save "new folder/arrays" --runs 5 --json
    json_is '.runs | map([.device, .runs, .microseconds > 0])' '[["cpu",5,true]]'
    is "$(numbers "new folder/arrays/array1.npy" 4 d4)" "30 31 32 33"
    is "$(numbers "new folder/arrays/array1-cpu.npy" 4 d4)" "60 61 62 63"

    captures "$(at steps):2" steps ""
    exits 0 "$lambent" replay replay_subject.cpp_*.capture --save .
    is "$(numbers array1-cpu.npy 4 d4)" "30 31 32 33"
}

test_every_device_replays_what_any_captured() {
    exits 0 "$lambent" devices --json
    for device in $(jq -r '.devices[].name' <<<"$out"); do
        LAMBENT_DEVICE=$device captures mixed mixed
        exits 0 "$lambent" replay mixed.capture --device "$device" --compare cpu --save . --json
        json_is '.differences' '[]'
        json_is '[.arrays[].type]' '["f32[4, 3]","8B[4]","2 x f32[4]","f16[4]","4B[0]"]'
        is "$err" $'total 3.75\ntotal 3.75'
        is "$(numbers array1.npy 12 f4)" "19 21 23 13 15 17 7 9 11 1 3 5"
        holds grep -aq "'<f4'.*(4, 2)" array3-cpu.npy
    done
}

test_differences() {
    captures inexact inexact
    exits 0 "$lambent" replay inexact.capture --compare check
    has "$out" "array 2 differs as it may at "
    exits 1 "$lambent" replay inexact.capture --compare check --tolerance 0 --json
    json_is '.differences | map([.array, .beyond_allowed == .differing, .values[0] != .values[1]])' '[[2,true,true]]'
    captures tickets tickets
    exits 0 "$lambent" replay tickets.capture --compare check
    has "$out" "the order of atomic_add near "
}

test_a_name_stays_text() {
    captures '../a/"b" $(c):7' steps '../a/"b" $(c):7'
    is "$(ls -A)" '_._a__b_ $_c__7.capture'
    exits 0 "$lambent" replay ./*.capture --json
    json_is .name '../a/"b" $(c):7'
}

test_it_says_why_it_captured_nothing() {
    captures stpes steps
    has "$err" 'no kernel of that name or line was launched. The program launched "steps"'
    captures steps:4 steps
    has "$err" "the program ended after 3 of that kernel's launches"
    captures graph graph
    has "$err" "a launch in a Graph cannot be captured"
    captures off steps
    is "$err" ""
    exits 1 env LAMBENT_CAPTURE=steps:0 "$subject" steps
    has "$err" "LAMBENT_CAPTURE needs NAME, or NAME:N"
    is "$(ls -A)" ""

    mkdir steps.capture
    captures steps steps
    is "$out" "[60, 61, 62, 63]"
    has "$err" 'cannot write "steps.capture", which LAMBENT_CAPTURE asks for: Is a directory'
    is "$(ls -A)" steps.capture
}

test_bad_files_and_flags() {
    refuses() {
        exits "$1" "$lambent" replay "${@:3}"
        has "$err" "$2"
        is "$out" ""
    }
    captures steps steps
    head -c 100 steps.capture >short
    cp steps.capture huge && truncate -s 100G huge
    mkfifo pipe
    : >empty
    refuses 3 "No such file" missing
    refuses 4 "it has 100 bytes, and should have" short
    refuses 4 "it has 107374182400 bytes" huge
    refuses 4 "it is empty" empty
    refuses 4 "it does not begin as a capture does" "$subject"
    refuses 4 "not a regular file" pipe
    refuses 4 "not a regular file" .
    refuses 4 "tpu" steps.capture --compare tpu
    refuses 4 'cannot make the folder "empty/a"' steps.capture --save empty/a
    refuses 2 "--runs" steps.capture --runs 0
    refuses 2 "--compare" steps.capture --tolerance 1
}

run_tests "$@"
