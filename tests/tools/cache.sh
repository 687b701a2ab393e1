#!/usr/bin/env bash
# `lambent devices` and `lambent cache`. Usage: cache.sh SUBJECT COMMAND [TEST...]
tests=$(realpath "$(dirname "$0")/..")
source "$tests/support/script.sh"
subject=$1 lambent=$2
shift 2
need jq script
export LAMBENT_DEVICE=cpu

line=subject.cpp:$(grep -n 'to\[i\] += step' "$tests/cache/subject.cpp" | cut -d: -f1)
site=subject.cpp:$(grep -n 'launch(size' "$tests/cache/subject.cpp" | cut -d: -f1)

test_help_and_misuse() {
    for words in "" devices cache play repl replay "cache "{ls,show,why,explain,diff,stats,verify,prune,clear}; do
        # shellcheck disable=SC2086
        exits 0 "$lambent" $words --help
        has "$out" $'Examples:\n  lambent '"$words"
    done
    exits 0 "$lambent" --version
    has "$out" ", LLVM "
    for words in "" cache nonsense "cache show" "cache show x --ir --asm" "cache ls --sort colour" "cache ls -n -1" \
        "cache prune --size big" "cache prune --older-than "{30,-1d,soon,1y} "cache clear heat" play; do
        # shellcheck disable=SC2086
        exits 2 "$lambent" $words
        holds test -n "$err" -a -z "$out"
    done
    holds test ! -e "$LAMBENT_CACHE_DIR"
}

test_devices() {
    export CUDA_VISIBLE_DEVICES= OCL_ICD_VENDORS=/nonexistent
    exits 0 "$lambent" devices --json
    json_is '[.devices[] | [.name, .preferred, .max_block_threads]]' '[["cpu",true,1024],["check",false,1024]]'
    json_is '[.missing[] | select(.reason != "") | .backend]' '["cuda","opencl"]'
    exits 0 "$lambent" devices
    has "$out" "(preferred)"
    has "$out" $'cuda  no device\n  '
}

test_an_empty_cache() {
    exits 0 "$lambent" cache ls --json
    is "$out" "[]"
    for words in ls stats verify prune clear; do exits 0 "$lambent" cache $words; done
    exits 3 "$lambent" cache why
    holds test ! -e "$LAMBENT_CACHE_DIR"
}

test_why() {
    # says SENTENCE COMMAND... expects it in the log, and then from `why`.
    says() {
        local sentence=$1
        shift
        exits 0 env LAMBENT_LOG=compile "$@"
        has "$err" "lambent: compiled kernel \"heat\" at $site for cpu in "
        is "${err#*$'\n'}" "  $sentence"
        exits 0 "$lambent" cache why heat
        is "${out#*$'\n'}" "  $sentence"
    }
    says "no earlier compile of this kernel is known" "$subject"
    says "argument 2 is no longer 16-byte aligned (it is first used at $line)" "$subject" offset=1
    says "a captured number near $line changed from 0.1 to 0.2 and is now a parameter" "$subject" step=0.2
    says 'bounds checking changed from "on" to "off"' env LAMBENT_BOUNDS_CHECK=0 "$subject"
    exits 0 "$subject" terms=2
    exits 0 "$lambent" cache why --json
    json_is '.differences[0] | split(",")[0]' "what its body records changed near $line"
    exits 0 "$lambent" cache show --json "$(jq -r .entry.key <<<"$out")"
    rm "$(jq -r .path <<<"$out")"
    says "its entry had been evicted or removed from the cache" "$subject" terms=2

    exits 0 env LAMBENT_LOG=compile LAMBENT_CACHE_SIZE=0 "$subject" again=1
    has "$err" "a captured number near $line changed from 0.1 to 1.1 and is now a parameter"
}

test_ls_show_and_diff() {
    exits 0 "$subject" name=long terms=40
    exits 0 "$subject" again=1
    exits 0 "$subject" name=
    exits 0 "$subject" name=long terms=40
    names() {
        exits 0 "$lambent" cache ls --json "${@:2}"
        json_is '[.[].name] | join(",")' "$1"
    }
    names long,,heat,heat
    names ,heat,heat,long --sort created
    names long,heat,heat, --sort Name --reverse
    names long --sort size -n 1
    names heat,heat HEA --device " CPU:0" --within "2 Hours"
    names "" --device cuda
    exits 0 "$lambent" cache ls heat
    has "$(tr -s ' ' <<<"$out")" " heat $site cpu "
    has "$out" "1-D (f32[:], const f32[:], f32)"
    lacks "$out" $'\e'
    exits 0 env TERM=xterm NO_COLOR= script -qec "'$lambent' cache ls" /dev/null </dev/null
    has "$out" $'\e[1mKEY'

    exits 0 "$lambent" cache ls heat --json
    local old new
    new=$(jq -r '.[0].key' <<<"$out") old=$(jq -r '.[1].key' <<<"$out")
    exits 0 "$lambent" cache show "${old:0:8}" --json
    json_is '[.numbers[] | [.value, .is_parameter]]' '[["1",false],["0.1",false]]'
    exits 0 "$lambent" cache show heat
    has "$err" '"heat" has 2 entries'
    has "$out" "not 16-byte aligned, contiguous along its last axis"
    exits 0 "$lambent" cache show "$site" --json
    json_is .name ""
    exits 0 "$lambent" cache show "${old^^}" --ir
    has "$out" "constant f32 0.1"
    exits 0 "$lambent" cache show heat --llvm
    has "$out" "define "
    exits 0 "$lambent" cache show heat --dot
    has "$out" "digraph kernel {"
    for wanted in nothing ""; do exits 3 "$lambent" cache show "$wanted"; done

    exits 0 "$lambent" cache diff "$old" "$old"
    exits 1 "$lambent" cache diff "$new" "$old" --json
    json_is .differences "[\"argument 2 is now 16-byte aligned (it is first used at $line)\",\"a captured number near $line is now the constant 0.1\"]"
    exits 1 "$lambent" cache diff heat --ir
    has "$out" "--- ${old:0:10}"
    has "$out" $'\n+parameter '
}

test_upkeep_leaves_other_files_alone() {
    exits 0 "$subject" count=4
    cd "$LAMBENT_CACHE_DIR"
    local entries key=00000000000000000000000000000000
    mapfile -t entries < <(find . -name '*.lambent-kernel')
    mkdir -p notes "00/${key%0}1.lambent-kernel"
    ln -s "$work/here" 0a.link
    ln -s "$work/here/thesis" "00/$key.lambent-kernel"
    for file in thesis.txt 00/data.lambent-kernel "${entries[0]}.backup" "notes/$key.lambent-kernel" "$work/here/thesis"; do
        echo mine >"$file"
    done
    others() { find . "$work/here" ! -type d ! \( -type f -regex '\./../[0-9a-f]*\.lambent-[a-z]*' -size +5c \) | sort; }
    local before
    before=$(others)
    is "$(wc -l <<<"$before")" 7

    printf '\x63' | dd of="${entries[0]}" bs=1 seek=8 conv=notrunc status=none
    exits 0 "$lambent" cache verify
    has "$out" "it has format 99, and this release reads format 1"
    truncate -s -1 "${entries[1]}"
    exits 1 "$lambent" cache verify --json
    json_is .damaged 1
    exits 0 "$lambent" cache ls --json
    json_is '[.[].condition] | sort' '["damaged","good","good","other format"]'
    exits 1 "$lambent" cache show "$(basename "${entries[1]}" .lambent-kernel)"

    exits 0 "$lambent" cache prune --dry-run
    has "$out" "would remove 2 kernels"
    exits 0 env LAMBENT_CACHE_SIZE=0 "$lambent" cache prune --json
    json_is .kernels 2
    touch -d '3 days ago' "${entries[2]}"
    for pair in 1w=0 "71 hours=1"; do
        exits 0 "$lambent" cache prune --older-than "${pair%=*}" --json
        json_is .kernels "${pair#*=}"
    done
    exits 0 "$lambent" cache clear
    has "$out" "removed 1 kernel and "
    exits 0 "$lambent" cache stats --json
    json_is '[.kernels, .bytes]' '[0,0]'
    is "$(others)" "$before"
}

test_entries_of_format_1() {
    export LAMBENT_CACHE_DIR=$tests/cache/format-1
    exits 0 "$lambent" cache verify
    exits 0 "$lambent" cache show heat --json
    json_is '[.name, .file, .line, .device, .signature]' '["heat","heat.cpp",6,"cpu","1-D (f32[:], f32)"]'
    json_is .reason.differences '["a captured number near heat.cpp:6 changed from 0.1 to 0.2 and is now a parameter"]'
    exits 1 "$lambent" cache diff heat --ir
}

run_tests "$@"
