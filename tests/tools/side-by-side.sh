#!/bin/bash
# usage: side-by-side.sh COMMAND...
# Runs shell commands at once, each to its end, and fails if any does. The first one's output
# appears as it comes, and the others' follows in order, so that none is mixed with another's.
set -u

logs=$(mktemp -d) || exit
trap 'rm -rf "$logs"' EXIT

# A job in the background would ignore Ctrl-C, and so would every program that it tests.
run() {
    local TIMEFORMAT="==== ${1//%/%%} took %0R s, with %0U + %0S s of CPU"
    echo "==== $1"
    time env --default-signal=INT,QUIT sh -c "$1"
}

commands=("$@")
pids=()
for ((i = 1; i < $#; i++)); do
    run "${commands[i]}" >"$logs/$i" 2>&1 &
    pids[i]=$!
done

# In a subshell, or the CPU time of jobs that end meanwhile would count as its own.
failed=()
(run "$1") 2>&1 || failed+=("$1")
for i in "${!pids[@]}"; do
    wait "${pids[i]}" || failed+=("${commands[i]}")
    cat "$logs/$i"
done

for command in "${failed[@]}"; do echo "FAILED: $command"; done
[ ${#failed[@]} = 0 ]
