#!/usr/bin/env bash
# `lambent cache explain`. Usage: explain.sh SUBJECT COMMAND [TEST...]
tests=$(realpath "$(dirname "$0")/..")
source "$tests/support/script.sh"
subject=$1 lambent=$2
shift 2
need jq
planted=$tests/../bench/kernels/planted.cpp

# The subject's compiler may have named its source from the build folder.
explain() { (cd "$(dirname "$subject")/.." && exec "$lambent" cache explain "$@"); }

test_each_planted_slowness_is_named_and_each_cure_removes_it() {
    exits 0 "$subject"
    local count=0 views=gpu line name cause
    [[ $LAMBENT_DEVICE != cpu ]] || views="cpu gpu"
    while read -r line name cause; do
        for view in $views; do
            [[ $view == gpu || $cause != bank_conflict ]] || continue
            flags=(--json)
            [[ $view == cpu ]] || flags+=(--gpu)
            exits 0 explain "$name" "${flags[@]}"
            json_is .judged_as "$view"
            json_is "[.remarks[] | select(.cause == \"$cause\") | [.line, .cure != \"\"]]" "[[$line,true]]"
            json_is '[.remarks[].weight] | . == (sort | reverse)' true
            exits 0 explain "$name mended" "${flags[@]}"
            json_is "[.remarks[] | select(.cause == \"$cause\")]" '[]'
        done
        count=$((count + 1))
    done < <(grep -n '// slow ' "$planted" | sed -E 's|:.*// slow (.*): | \1 |')
    is $count 10

    exits 0 explain member --json
    json_is '.remarks[0].stride_bytes' 64
    exits 0 explain banks --gpu --json
    json_is '.remarks[0].ways' 32
    exits 0 explain gather --json
    json_is '[.remarks[].cause]' '["gather","bounds_check"]'

    exits 0 explain member
    has "$(tr -s ' ' <<<"$out")" $'particles[i].mass; // slow member: stride\n | ^ [1] strided read, 64 bytes\n'
    has "$out" "Cure: "
    exits 0 explain "member mended"
    has "$out" "No remarks"
}

test_an_entry_of_format_1_whose_source_is_gone() {
    cp -r "$tests/cache/format-1" "$LAMBENT_CACHE_DIR"
    exits 0 "$lambent" cache explain
    has "$out" "cannot be read from this folder"
    exits 3 "$lambent" cache explain nothing
}

run_tests "$@"
