#!/usr/bin/env bash
# same_bits.sh MPIEXEC HEAT DEVICE [SIZE]: heat has one fingerprint on 1, 2 and 4 ranks that share a cold cache.
set -euo pipefail

caches=$(mktemp -d)
trap 'rm -rf "$caches"' EXIT
unset LAMBENT_CACHE_SIZE

for ranks in 1 2 4; do
    export LAMBENT_CACHE_DIR=$caches/$ranks
    "$1" -n $ranks "$2" --device "$3" --size "${4:-30}" 2>&1 | tee "$caches/output"
    grep -x "fingerprint .*, ranks: $ranks" "$caches/output" | cut -d ' ' -f 2 >>"$caches/fingerprints"
    [[ -n $(find "$LAMBENT_CACHE_DIR" -type f) ]] || { echo "FAILED: the ranks wrote no cache"; exit 1; }
done
[[ $(sort -u "$caches/fingerprints" | wc -l) == 1 ]] || { echo "FAILED: the fingerprints differ"; exit 1; }
