#!/bin/sh
# Runs a private ZooKeeper in the foreground, as this very process, on 127.0.0.1 only.
# It keeps its data in DIR: reuse DIR to restart it, and empty DIR to wipe it.
# It serves once its answer to "srvr" holds "Mode". Sessions last from 2 to 300 ticks.
set -eu

if [ $# -lt 2 ]; then
    echo "usage: $0 DIR PORT [TICK_MS]" >&2
    exit 2
fi
directory=$1 port=$2 tick_ms=${3:-200}

mkdir -p "$directory"
cat >"$directory/zoo.cfg" <<END
dataDir=$directory
clientPort=$port
clientPortAddress=127.0.0.1
tickTime=$tick_ms
maxSessionTimeout=$((300 * tick_ms))
maxClientCnxns=0
admin.enableServer=false
4lw.commands.whitelist=srvr,cons,dump,wchs
forceSync=no
preAllocSize=1024
END

# ServerCnxn logs a stack trace for each caller that comes while the server starts.
exec java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xmx128m \
    -Dorg.slf4j.simpleLogger.defaultLogLevel=error \
    -Dorg.slf4j.simpleLogger.log.org.apache.zookeeper.server.ServerCnxn=off \
    -cp "${ZOOKEEPER_CLASSPATH:-/usr/share/java/slf4j-simple.jar:/usr/share/java/zookeeper.jar}" \
    org.apache.zookeeper.server.ZooKeeperServerMain "$directory/zoo.cfg"
