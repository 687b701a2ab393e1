#!/usr/bin/env bash
# What can go wrong with the cache and its settings. Usage: faults.sh SUBJECT COMMAND LIBRARY [TEST...]
source "$(dirname "$0")/../support/script.sh"
subject=$1 lambent=$2 library=$3
shift 3
need jq readelf
export LAMBENT_DEVICE=cpu

cold="compiles=1 disk_hits=0" warm="compiles=0 disk_hits=1"

files() { find "$LAMBENT_CACHE_DIR" -name "*.lambent-$1"; }
flip_bit() {
    local byte
    byte=$(od -An -tu1 -j "$2" -N1 "$1")
    printf '%b' "\\0$(printf %o $((byte ^ 4)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}
# warns_once PART COMMAND... for a subject that has two kernels to store.
warns_once() {
    local part=$1
    shift
    exits 0 "$@" count=2
    has "$err" "lambent: warning: "
    has "$err" "$part"
    is "$(wc -l <<<"$err")" 1
}

test_a_number_that_differs_in_each_run() {
    for step in 0.1 0.2; do
        exits 0 "$subject" step=$step
        is "$out" "$cold"
    done
    for step in 0.3 0.4 0.1; do
        exits 0 "$subject" step=$step
        is "$out" "$warm"
    done
}

test_damaged_files_are_rewritten() {
    exits 0 "$subject"
    local entry size
    entry=$(files kernel)
    size=$(stat -c %s "$entry")
    for damage in "truncate -s 0 $entry" "truncate -s 20 $entry" "truncate -s -1 $entry" "truncate -s +1 $entry" \
        "flip_bit $entry 0" "flip_bit $entry 8" "flip_bit $entry 30" "flip_bit $entry $((size - 9))"; do
        $damage
        exits 0 "$subject"
        is "$out$err" "$cold"
        exits 0 "$subject"
        is "$out$err" "$warm"
    done
    exits 0 "$lambent" cache why
    has "$out" "its entry in the cache could not be used: its checksum is wrong"

    flip_bit "$(files captures)" 64
    flip_bit "$(files history)" 64
    exits 0 "$subject" terms=2
    exits 0 "$subject"
    is "$out$err" "$warm"
    exits 0 "$lambent" cache verify
}

test_many_processes_with_prune_and_clear() {
    local ids=() id
    (while [[ ! -e stop ]]; do "$lambent" cache prune --size 8k && "$lambent" cache clear || exit; done >pruned 2>&1) &
    local pruner=$!
    for index in {1..16}; do
        "$subject" count=3 step=0.$((index % 4)) >"out.$index" 2>"err.$index" &
        ids+=($!)
    done
    local failures=0
    for id in "${ids[@]}"; do wait "$id" || ((++failures)); done
    touch stop
    holds wait $pruner
    is "$failures$(cat err.*)" 0
    exits 0 "$lambent" cache verify
}

test_many_processes_on_one_cold_cache() {
    local ids=() id
    for index in {1..16}; do
        "$subject" >/dev/null 2>"err.$index" &
        ids+=($!)
    done
    for id in "${ids[@]}"; do holds wait "$id"; done
    is "$(cat err.*)" ""
    is "$(find "$LAMBENT_CACHE_DIR" -type f -printf '%f\n' | cut -d. -f2 | sort | xargs)" \
        "lambent-captures lambent-history lambent-kernel lambent-traces"
    exits 0 "$subject"
    is "$out" "$warm"
}

test_a_writer_that_is_killed() {
    exits 137 "$subject" fault=kill
    is "$(files kernel)" ""
    holds test -s "$(files partial)"
    exits 0 "$subject"
    is "$out$err" "$cold"
    exits 0 "$lambent" cache verify
    exits 0 "$lambent" cache prune
    holds test -s "$(files partial)" # Its writer could still be at work.
    touch -d '1 hour ago' "$(files partial)"
    exits 0 "$lambent" cache prune
    is "$(files partial)" ""
    exits 0 "$subject"
    is "$out" "$warm"
}

test_a_read_only_folder() {
    exits 0 "$subject"
    chmod -R a-w "$LAMBENT_CACHE_DIR"
    exits 0 "$subject" fault=powerless
    is "$out$err" "$warm"
    warns_once "Permission denied, so new kernels are kept in memory only" "$subject" fault=powerless terms=2
    is "$out" "compiles=2 disk_hits=0"
}

test_a_full_folder() {
    warns_once "No space left on device" "$subject" fault=full
    is "$(find "$LAMBENT_CACHE_DIR" -type f)" ""
    warns_once "File too large" bash -c 'ulimit -f 1; exec "$@"' - "$subject"
}

test_a_file_in_place_of_the_folder() {
    echo mine >"$LAMBENT_CACHE_DIR"
    warns_once "Not a directory" "$subject"
    is "$(<"$LAMBENT_CACHE_DIR")" mine
}

test_where_the_cache_is() {
    unset LAMBENT_CACHE_DIR
    warns_once "Set HOME or LAMBENT_CACHE_DIR" env -u HOME "$subject"
    exits 0 env -u HOME LAMBENT_CACHE_SIZE=0 "$subject"
    is "$out$err" "$cold"
    exits 0 env LAMBENT_CACHE_SIZE=0 "$subject"
    exits 0 env LAMBENT_DEVICE=check XDG_CACHE_HOME="$PWD/checked" "$subject"
    is "$(find "$HOME" checked -name '*.lambent-kernel')" ""

    exits 0 env XDG_CACHE_HOME=relative "$subject"
    is "$(stat -c %a "$HOME/.cache/lambent")" 700
    exits 0 env XDG_CACHE_HOME="$PWD/x d g" "$subject"
    holds test -d "x d g/lambent"
    # shellcheck disable=SC2088
    exits 0 env LAMBENT_CACHE_DIR='~/.cache/lambent/ ' "$subject"
    is "$out$err" "$warm"
}

test_a_folder_that_others_can_write_to() {
    exits 0 "$subject"
    for path in "$LAMBENT_CACHE_DIR" "$(dirname "$(files kernel)")" "$(files kernel)"; do
        chmod o+w "$path"
        warns_once "other users can write to $path, so the cache is not used: its entries are machine code" "$subject"
        is "$out" "compiles=2 disk_hits=0"
        chmod o-w "$path"
    done
    exits 0 "$subject"
    is "$out$err" "$warm"
}

test_another_processor_driver_or_build() {
    exits 0 "$subject"
    exits 0 env LAMBENT_LOG=compile LAMBENT_CPU_TARGET=portable "$subject"
    is "$out" "$cold"
    has "$err" "the target changed"

    exits 0 env LAMBENT_LOG=compile "$subject" fault=driver
    is "$out" "$cold"
    has "$err" 'the driver changed from "Lambent, '

    # A copy of the library with one bit of its build id changed.
    local copy=$PWD/${library##*/} note
    cp "$library" "$copy"
    note=$(readelf -SW "$copy" | sed -n 's/.*\.note\.gnu\.build-id *NOTE *[0-9a-f]* \([0-9a-f]*\) .*/\1/p')
    flip_bit "$copy" $((0x$note + 16))
    exits 0 env LAMBENT_LOG=compile LD_LIBRARY_PATH="$PWD" "$subject"
    is "$out" "$cold"
    has "$err" "the Lambent build changed"

    exits 0 "$lambent" cache prune --other-builds --json
    json_is .kernels 1
    exits 0 "$subject"
    is "$out" "$warm"
}

test_a_name_stays_text() {
    local name=$'../../a "b"\\ \n\e[31m $(touch x) {} %s é'
    exits 0 env LAMBENT_LOG=compile "$subject" "name=$name"
    lacks "$err" $'\e'
    is "$(wc -l <<<"$err")" 2
    exits 0 "$subject" "name=$name"
    is "$out" "$warm"
    is "$(find "$work" -type f | grep -Ev '/cache/[0-9a-f]{2}/[0-9a-f]{32}\.lambent-[a-z]+$|/(out|err)$')" ""

    exits 0 "$lambent" cache ls --json
    json_is '.[0].name' "$name"
    exits 0 "$lambent" cache ls
    is "$(wc -l <<<"$out")" 2
    lacks "$out" $'\e'
    for form in "" --ir --llvm --asm --dot --json; do
        exits 0 "$lambent" cache show "$name" $form
        lacks "$out" $'\e'
        lacks "$out" $'\\ \n'
    done
    exits 0 "$subject" $'name=\xff\xfe'
    exits 0 "$lambent" cache ls --json
    json_is length 2
}

test_settings_as_people_type_them() {
    for pair in "2G=2147483648" "2 GiB=2147483648" "500mb=500000000" " 1.5g =1610612736" "4096=4096" "=1073741824"; do
        exits 0 env "LAMBENT_CACHE_SIZE=${pair%=*}" "$lambent" cache stats --json
        json_is .limit_bytes "${pair#*=}"
    done
    for size in lots -1 1,5G 2GiBs 1e99 nan; do
        exits 1 env LAMBENT_CACHE_SIZE=$size "$subject"
        is "$err" "lambent: LAMBENT_CACHE_SIZE needs a size such as 2G, 2 GiB, 500mb or 0, but is \"$size\""
    done
    exits 0 env LAMBENT_DEVICE=" CPU:0 " LAMBENT_LOG=" Compile" "$subject"
    has "$err" "for cpu in"
    exits 1 env LAMBENT_LOG=verbose "$subject"
    is "$err" 'lambent: LAMBENT_LOG needs compile or off, but is "verbose"'
    exits 4 env LAMBENT_DEVICE=gpu0 "$lambent" devices
    has "$err" 'which LAMBENT_DEVICE names: a name is a kind of device and perhaps a number, as in "cpu" or "cuda:1"'
}

test_the_least_recently_used_is_evicted() {
    exits 0 "$subject" name=kept
    export LAMBENT_CACHE_SIZE=$((5 * $(stat -c %s "$(files kernel)")))
    for index in {1..8}; do
        exits 0 "$subject" name=passing$index
        exits 0 "$subject" name=kept
        is "$out" "$warm"
    done
    exits 0 "$lambent" cache stats --json
    json_is '.bytes <= .limit_bytes' true
    exits 3 "$lambent" cache show passing1
    exits 0 "$lambent" cache show passing8
}

test_twenty_thousand_entries() {
    exits 0 "$subject" fill=20000
    # So small a limit makes every write evict. Of the 256 folders, each write looks into a few.
    exits 0 env LAMBENT_CACHE_SIZE=50k "$subject" fault=count
    holds test "${out##*=}" -gt 0 -a "${out##*=}" -lt 64
    exits 0 "$subject" fault=count
    has "$out" "folders_listed=0"
    exits 0 "$lambent" cache ls
    holds test "$(wc -l <<<"$out")" -gt 17000 # Each of its four files has taken a sample of some 550.
    exits 0 "$lambent" cache prune --size 20k
    exits 0 "$subject"
    is "$out" "$warm"
}

test_a_kernel_that_keeps_recompiling_warns_once() {
    exits 0 env LAMBENT_CACHE_SIZE=0 "$subject" count=30
    is "$(grep -c warning <<<"$err")" 1
    has "$err" 'lambent: warning: kernel "heat" at subject.cpp:'
    has "$err" "has been compiled 24 times for cpu"
    has "$err" "what its body records changed near subject.cpp:"
    exits 0 env LAMBENT_DEVICE=check LAMBENT_LOG=off "$subject" count=30
    is "$err" ""
}

run_tests "$@"
