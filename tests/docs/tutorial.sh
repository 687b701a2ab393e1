#!/usr/bin/env bash
# Plays each block of the tutorial by itself. Usage: tutorial.sh COMMAND
here=$(realpath "$(dirname "$0")")
source "$here/../support/script.sh"
lambent=$1

test_every_block() {
    awk -v prefix=block -f "$here/extract.awk" "$here/../../docs/tutorial.md"
    for block in block*.cpp; do
        exits 0 "$lambent" play --once "$block"
        is "$out" "$(<"${block%.cpp}.txt")"
    done
}

run_tests
