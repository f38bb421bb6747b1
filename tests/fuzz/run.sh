#!/bin/bash
# Usage: run.sh BUILD TARGET SECONDS. Fuzzes one target, going on from its corpus in BUILD.
set -eu
build=$1 target=$2 seconds=$3
log=$build/$target.log
export FUZZ_TARGET=$target FUZZ_CORPUS=$build/corpus/$target UBSAN_OPTIONS=print_stacktrace=1
mkdir -p "$FUZZ_CORPUS"

TIMEFORMAT='CPU seconds: %U user, %S system'
if { time "$build/fuzzer" -max_total_time="$seconds" -max_len=4096 -timeout=60 \
    -print_final_stats=1 -artifact_prefix="$build/$target-" "$FUZZ_CORPUS"; } >"$log" 2>&1; then
    echo "$target: $(grep '^Done' "$log"); $(tail -n 1 "$log")"
else
    grep -v '^#[0-9]' "$log" | tail -n 80
    echo "$target: FAILED; see $log"
    exit 1
fi
