#!/usr/bin/env bash
# usage: ctest.sh BUILD_FOLDER [--require DEVICES] [CTEST'S ARGUMENTS]
# Runs CTest. A device that cannot start has its tests skipped, so the run fails if it is one of those required.
set -euo pipefail

skips=$1/Testing/Temporary/LastTestsDisabled.log
shift
required=() arguments=()
while (($# > 0)); do
    case $1 in
    --require | --require=*)
        if [[ $1 == --require ]]; then shift; fi
        list=${1:-}
        list=${list#--require=}
        IFS=', ' read -ra names <<<"${list,,}"
        for name in "${names[@]:-}"; do
            if [[ ! $name =~ ^(cpu|check|cuda|opencl|spirv)$ ]]; then
                echo "--require needs some of cpu, check, cuda, opencl and spirv, set apart by commas, but got \"$list\"" >&2
                exit 2
            fi
            required+=("$name")
        done
        ;;
    *) arguments+=("$1") ;;
    esac
    shift
done

rm -f "$skips"
status=0
ctest "${arguments[@]}" || status=$?
for name in "${required[@]}"; do
    if [[ -f $skips ]] && count=$(grep -c "[._]$name\$" "$skips"); then
        echo "The device $name is required, but $count of its tests were skipped; -R $name -V shows why." >&2
        status=1
    fi
done
exit "$status"
