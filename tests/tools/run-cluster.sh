#!/bin/bash
# usage: run-cluster.sh BUILD_FOLDER
# `make run`: a private ZooKeeper and three nodes on loopback, which all end with this script.
set -eu

build=$1
tools=$(dirname "$0")
logs=$build/run
ports=(7420 7421 7422)
nodes=127.0.0.1:7420,127.0.0.1:7421,127.0.0.1:7422
zcache=("$build/zcache" --nodes "$nodes")
node_pids=()
zookeeper_pid=
waiter_pid=

is_taken() {
    (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

is_running() {
    kill -0 "$1" 2>/dev/null
}

# In a session of its own, so that Ctrl-C reaches only this script, which stops things in order.
# It is told to end even if this script is killed. Disowned, so that bash reports no deaths.
start() {
    local log=$1
    shift
    setsid setpriv --pdeathsig TERM "$@" </dev/null >>"$logs/$log.log" 2>&1 &
    disown $!
}

start_node() {
    start "node$(($1 + 1))" "$build/zcached" --bind 127.0.0.1 --port "${ports[$1]}" \
        --node-id "node$(($1 + 1))" --zookeeper "127.0.0.1:$zookeeper_port"
    node_pids[$1]=$!
}

# Asks, and insists after three seconds.
stop() {
    local pid ticks=0
    kill "$@" 2>/dev/null || true
    for pid in "$@"; do
        while is_running "$pid" && ((ticks++ < 60)); do sleep 0.05; done
        if is_running "$pid"; then kill -KILL "$pid" 2>/dev/null || true; fi
    done
}

stop_all() {
    trap '' INT TERM HUP
    stop "${node_pids[@]}" ${waiter_pid:+"$waiter_pid"}
    stop ${zookeeper_pid:+"$zookeeper_pid"}
    rm -rf "$logs/zookeeper"
    echo "Stopped ZooKeeper and the nodes. Their logs stay in $logs."
}

fail_with_logs() {
    echo "$1 The logs end with:" >&2
    tail -n 5 "$logs"/*.log >&2
    exit 1
}

await_three_in_sync() {
    "$tools/await-sync.sh" 3 "${zcache[@]}" &
    waiter_pid=$!
    while is_running "$waiter_pid"; do
        for pid in "$zookeeper_pid" "${node_pids[@]}"; do
            is_running "$pid" || fail_with_logs "A process ended as it started."
        done
        sleep 0.1
    done
    wait "$waiter_pid" || fail_with_logs "The cluster did not form."
    waiter_pid=
}

show_status_and_hints() {
    local leader
    leader=$("${zcache[@]}" --json leader | sed -n 's/.*"id": *"node\([1-3]\)".*/\1/p')
    echo
    "${zcache[@]}" status || true
    cat <<END

Try this in another terminal:
  export ZCACHE_NODES=$nodes
  $build/zcache set greeting hello
  kill -9 ${node_pids[${leader:-1} - 1]}    # node${leader:-1}, the leader
  $build/zcache get greeting
  $build/zcache status

The console and the HTTP interface are at http://127.0.0.1:8420, and on 8421 and 8422.
Redis clients work too, on 7420 to 7422. ZooKeeper is at 127.0.0.1:$zookeeper_port.
Logs are in $logs. Ctrl-C stops everything.
END
}

restart_ended_nodes() {
    for i in "${!ports[@]}"; do
        [ -n "${node_pids[i]:-}" ] || start_node "$i"
    done
    "$tools/await-sync.sh" 3 "${zcache[@]}" || true
    show_status_and_hints
}

report_ended_nodes() {
    for i in "${!node_pids[@]}"; do
        is_running "${node_pids[i]}" && continue
        unset "node_pids[i]"
        echo "node$((i + 1)) has ended, and ${#node_pids[@]} of 3 still run.$restart_hint"
    done
}

for port in "${ports[@]}" 8420 8421 8422; do
    is_taken "$port" || continue
    echo "Port $port is in use, and the nodes need 7420 to 7422, and 8420 to 8422 for HTTP." >&2
    echo "Stop what listens there: perhaps another \`make run\`, or run \`make docker-down\`." >&2
    exit 1
done
zookeeper_port=7429
while is_taken $zookeeper_port; do zookeeper_port=$((zookeeper_port + 1)); done

rm -rf "$logs"
mkdir -p "$logs"
trap stop_all EXIT
trap 'echo; exit 0' INT TERM HUP

echo "Starting ZooKeeper and three nodes"
start zookeeper "$tools/zookeeper.sh" "$logs/zookeeper" $zookeeper_port
zookeeper_pid=$!
for i in "${!ports[@]}"; do start_node "$i"; done
await_three_in_sync
show_status_and_hints

# A job in the background would be stopped for reading its terminal.
restart_hint=
if [ -t 0 ] && [[ $(ps -o stat= -p $$) == *+* ]]; then
    restart_hint=" Press Enter to start it again."
fi
while :; do
    report_ended_nodes
    if [ -z "$restart_hint" ]; then
        sleep 0.5
    elif read -r -t 0.5; then
        restart_ended_nodes
    elif [ $? -le 128 ]; then
        restart_hint= # the input was closed
    fi
done
