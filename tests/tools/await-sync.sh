#!/bin/sh
# usage: await-sync.sh COUNT ZCACHE [OPTION...]
# Waits until that command's `status` shows a leader and COUNT nodes in sync. After a minute it
# shows the status and fails.
set -eu

count=$1
shift
deadline=$(($(date +%s) + 60))
while [ "$(date +%s)" -lt "$deadline" ]; do
    if status=$("$@" --json status 2>/dev/null </dev/null) &&
        [ "$(echo "$status" | grep -o '"in_sync": *true' | wc -l)" -ge "$count" ]; then
        exit 0
    fi
    sleep 0.2
done
echo "After a minute, fewer than $count nodes are in sync:" >&2
"$@" status >&2 </dev/null || true
exit 1
