#!/usr/bin/env bash
# Usage: check.sh SCRATCH_FOLDER [SPIN_SWITCH...]
set -euo pipefail
models=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
cd "$1"
shift

# pan exits 0 whatever it finds, so its report is the verdict.
judge() {
    tee report.txt | grep -E 'errors:|states, stored|assertion|acceptance cycle|Search not|too small'
    grep -q 'errors: 0' report.txt && ! grep -qE 'Search not completed|too small' report.txt
}

spin -a "$@" "$models/failover.pml"
cc -O2 -w -DSAFETY -DNOREDUCE -DMEMLIM=7500 -o pan pan.c
./pan -E -n -w26 -m1000000 | judge

spin -a "$@" "$models/flap.pml"
cc -O2 -w -DNOREDUCE -o pan pan.c
./pan -a -E -n | judge
