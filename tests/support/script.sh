# What the tests that drive real processes share. A script defines functions named test_*, and ends with `run_tests`.
# Each function runs in an empty folder, with a home and a cache of its own.
set -euo pipefail
umask 022

fail() {
    printf 'FAILED at %s:%s: %s\n' "${BASH_SOURCE[-3]##*/}" "${BASH_LINENO[-4]}" "$1"
    tail -v -n 40 "$work/out" "$work/err" 2>/dev/null
    exit 1
}

skip() {
    echo "skipped: $1"
    exit 77
}

need() {
    for program in "$@"; do command -v "$program" >/dev/null || skip "it takes $program"; done
}

# exits STATUS COMMAND... keeps the command's output in $out and $err, and in the files $work/out and $work/err.
exits() {
    local expected=$1 status=0
    shift
    "$@" >"$work/out" 2>"$work/err" || status=$?
    out=$(<"$work/out") err=$(<"$work/err")
    ((status != 77)) || skip "$err"
    ((status == expected)) || fail "$* exited with $status, not $expected"
}

is() { [[ $1 == "$2" ]] || fail "expected \"$2\", and got \"$1\""; }
has() { [[ $1 == *"$2"* ]] || fail "expected to find \"$2\""; }
lacks() { [[ $1 != *"$2"* ]] || fail "did not expect to find \"$2\""; }
holds() { "$@" || fail "expected $*"; }
json_is() { is "$(jq -rc "$1" <<<"$out")" "$2"; }

# run_tests [NAME...] runs those functions, or all.
run_tests() {
    local scratch name
    scratch=$(mktemp -d)
    # shellcheck disable=SC2064
    trap "chmod -R u+rwX '$scratch'; rm -rf '$scratch'" EXIT
    for name in ${*:-$(compgen -A function test_)}; do
        echo "$name"
        work=$scratch/$name
        mkdir -p "$work/home" "$work/here"
        (
            cd "$work/here"
            unset XDG_CACHE_HOME LAMBENT_CACHE_SIZE
            export HOME=$work/home LAMBENT_CACHE_DIR=$work/cache LAMBENT_DEVICE=${LAMBENT_DEVICE:-cpu}
            "$name"
        )
    done
}
