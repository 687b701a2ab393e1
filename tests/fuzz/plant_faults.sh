#!/usr/bin/env bash
# Shows that the fuzzer has teeth. Each fault below goes into a copy of one source file and of the library, and the
# fuzzer must then find a mismatch. The checkout and the build folder stay as they are.
#
#   tests/fuzz/plant_faults.sh [BUILD_FOLDER]    after building fuzz_kernels with Ninja
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
cd "${1:-$root/build/default}"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
commands=$(ninja -t commands lambent_whole)
link=$(grep -F -- ' -shared ' <<<"$commands")
soname=$(basename lib/liblambent_whole.so.[0-9].[0-9])
missed=0

# plant WHAT FILE RIGHT WRONG [THE FUZZER'S OPTIONS]
plant() {
    local device=cpu source object compile result
    source=$(<"$root/$2")
    [[ $source == *"$3"* ]] || { echo "$2 no longer has: $3" >&2 && exit 2; }
    printf '%s\n' "${source/"$3"/"$4"}" >"$scratch/faulty.cpp"
    object=$(grep -om1 "CMakeFiles/lambent_[a-z]*_objects.dir/$2.o" <<<"$commands" | head -1)
    compile=$(grep -F -- "-o $object" <<<"$commands")
    eval "${compile%% -MD *}" -w -c '"$scratch/faulty.cpp"' -o '"$scratch/faulty.o"'
    eval "$(sed -E 's#-o lib/\S+#-o "$scratch/$soname"#; s#-Wl,--dependency-file\S+##' <<<"${link/"$object"/'"$scratch/faulty.o"'}")"

    [[ $2 != dsl/* ]] || device=check # enough for the front end, and much quicker
    result=$(LD_LIBRARY_PATH=$scratch bin/fuzz_kernels --count 3000 --failures 1 --shrink 0 "${@:5}" "$device" 2>&1) || true
    if [[ $result =~ seed\ [0-9]+:\ [^:]+ ]]; then
        echo "caught: $1 (${BASH_REMATCH[0]})"
    else
        printf 'MISSED: %s\n%s\n' "$1" "$result"
        missed=1
    fi
}

plant 'c - a * b fuses as c + a * b' dsl/src/arithmetic.cpp \
    '{negated(product.operands[0]), ' '{product.operands[0], '
plant 'a product that a variable holds fuses' dsl/src/build.cpp \
    'if (step.mark != Mark::temporary) return false;' ''
plant 'a signed division by a power of two becomes a shift' jit/src/passes/identities.cpp \
    'is_power = !is_signed(type_) && ' 'is_power = '
plant 'a <= b is taken to prove a < b' jit/src/ranges.cpp \
    '(op == Op::less) == holds ? 1 : 0' '1'
plant 'a load is reused across a store with another index' jit/src/passes/reuse_loads.cpp \
    '!same_base(a, b) ||' 'same_base(a, b) &&'
plant 'a variable stays uniform after a divergent branch' jit/src/lanes.cpp \
    'divergent_merge ? mixed(fed) : fed' 'fed'
plant 'a shift count is not reduced' jit/src/llvm/arithmetic.cpp \
    'builder_.CreateAnd(b_, integer(from_, (8 * size_of(from_)) - 1))' 'b_'
plant 'an index may equal its extent' jit/src/conditions.cpp \
    'a.range.highest < b.range.lowest' 'a.range.highest <= b.range.lowest' --stray
plant 'a guess about a loop is not tested' jit/src/conditions.cpp \
    'b.is_true() ? a : Bounds{whole(type)}' 'a' --stray
plant 'only the end of a walk is tested before its loop' jit/src/passes/check_around_loops.cpp \
    'both(fits, out_.compute(Op::less_equal, {low, past}))' 'fits' --stray
plant 'a loop that writes starts again from its first round' jit/src/passes/check_around_loops.cpp \
    'copy(false, entries)' 'copy(false)' --stray
plant 'a cursor may go back' jit/src/loops.cpp \
    'made.operands[operand]).within(0, modest)' 'made.operands[operand]).within(-modest, modest)' --stray
exit $missed
