#!/usr/bin/env bash
# The cache on the device that LAMBENT_DEVICE names. Usage: devices.sh SUBJECT COMMAND
source "$(dirname "$0")/../support/script.sh"
subject=$1 lambent=$2
export CUDA_CACHE_DISABLE=1

test_a_second_process_compiles_nothing() {
    exits 0 "$subject" again=1
    is "$out$err" "compiles=2 disk_hits=0"
    exits 0 "$subject" again=1
    is "$out$err" "compiles=0 disk_hits=2"

    # Its code can be shown where there is no such device.
    exits 0 env CUDA_VISIBLE_DEVICES= OCL_ICD_VENDORS=/nonexistent "$lambent" cache show heat --asm
    case $LAMBENT_DEVICE:${LAMBENT_OPENCL_FORMAT:-} in
    cpu:*) has "$out" ".text" ;;
    cuda:*)
        has "$out" ".entry"
        exits 0 "$lambent" cache show heat
        has "$out" registers
        has "$out" spill_bytes
        ;;
    *:spirv) has "$out" OpEntryPoint ;;
    *) has "$out" "kernel " ;;
    esac

    exits 0 "$subject" fault=spoil
    exits 0 env LAMBENT_LOG=compile "$subject"
    is "$out" "compiles=1 disk_hits=0"
    has "$err" "its entry in the cache could not be used: the driver refused it"
    exits 0 "$subject"
    is "$out$err" "compiles=0 disk_hits=1"
}

test_a_second_process_starts_with_what_tuning_found() {
    [[ $LAMBENT_DEVICE != opencl ]] || return 0 # Its CPU drivers are not tuned.
    exits 0 env LAMBENT_TUNE=" Eager" "$subject" repeat=500
    is "$out$err" "compiles=1 disk_hits=0 tunings=1"
    exits 0 "$lambent" cache show heat
    has "$out" "Schedules tried"
    exits 0 "$lambent" cache show heat --json
    json_is '[(.trials | length > 1), ([.trials[] | select(.won)] | length), .trials[0].items]' '[true,1,100]'
    exits 0 env LAMBENT_TUNE=eager "$subject" repeat=500
    is "$out$err" "compiles=0 disk_hits=1 tunings=0"

    exits 1 env LAMBENT_TUNE=always "$subject"
    has "$err" "on, off or eager"
}

run_tests
