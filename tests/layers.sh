#!/usr/bin/env bash
# Includes run one way: each folder may include only itself and those before it in its list.
cd "$(dirname "$0")/.." || exit 1
status=0

refuse() {
    local folder=$1 pattern=$2
    if grep -rnE "^#include [\"<]($pattern)" "$folder"; then status=1; fi
}

one_way() {
    while (($# > 1)); do
        refuse "$1" "($(IFS='|' && echo "${*:2}"))/"
        shift
    done
}

one_way support jit cache dsl backends runtime algorithms tools
one_way runtime/src/{base,memory,queue,device,array,launch,capture,shipping,compiler,compiler_absent,interop}
refuse runtime/src/compiler_absent 'runtime/src/compiler/'
refuse backends 'dsl/|cache/'
for driver in backends/src/*/driver backends/src/host; do
    refuse "$driver" 'llvm|jit/src/(llvm|passes)/|backends/src/.*compiler'
done
exit "$status"
