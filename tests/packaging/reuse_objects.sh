#!/usr/bin/env bash
# A compiler launcher that takes the library's objects from the build under test, which has compiled the same sources.
# One small file that uses LLVM and {fmt} is really compiled, to show that the subproject's own flags work.
# Usage: reuse_objects.sh BUILD_FOLDER COMPILER ARGUMENTS...
build=$1
shift
output=$(printf '%s\n' "$@" | sed -n '/^-o$/{n;p}')
built=$build/${output#*/lambent-build/}
if [[ $output == */CMakeFiles/lambent*.dir/*.o && $output != */cache/src/key.cpp.o && -f $built ]]; then
    echo "$output:" >"$output.d"
    exec cp "$built" "$output"
fi
exec "$@"
