#!/bin/bash
# usage: as-user.sh packages | service | source [MAKE_TARGET...]
# What fresh-debian.sh runs in its container: the steps of README.md and docs/install.md.
set -euo pipefail
trap 'echo "Failed at line $LINENO: $BASH_COMMAND" >&2; tail -n 20 ~/*.log >&2
    [ ! -d /run/systemd ] || sudo journalctl -qn 20 -u zcache >&2' ERR
set -o errtrace

export ZCACHE_NODES=127.0.0.1:7420,127.0.0.1:7421,127.0.0.1:7422

apt_get() {
    sudo DEBIAN_FRONTEND=noninteractive apt-get -qq --no-install-recommends "$@"
} >>~/apt.log 2>&1

survives_a_failover() {
    local quickstart_source=$1 port leader
    local -A pids
    /given/zookeeper.sh ~/zookeeper 2181 >~/zookeeper.log 2>&1 &
    for port in 7420 7421 7422; do
        zcached --port $port --zookeeper 127.0.0.1:2181 2>~/"$port.log" &
        pids[$port]=$!
    done
    /given/await-sync.sh 3 zcache
    zcache set kept 'through a failover'
    leader=$(zcache leader)
    kill -KILL "${pids[${leader##*:}]}"
    [ "$(zcache get kept --timeout 20s)" = 'through a failover' ]

    # shellcheck disable=SC2046 # one word a flag
    cc "$quickstart_source" $(pkg-config --cflags --libs zcache) -o quickstart
    [ "$(./quickstart "$ZCACHE_NODES")" = 'greeting = hello' ]
}

from_packages() {
    # Before all else, so that a dependency that is not declared shows.
    apt_get install /given/zcache_*.deb
    sudo -u zcache zcached --version
    zcache --version

    sudo mkdir -p /usr/share/man/man1 # for Java's installer
    apt_get install /given/lib*.deb gcc libc6-dev pkgconf zookeeper
    dpkg-deb --extract /given/libzcache-dev_*.deb unpacked # slim images drop /usr/share/doc
    survives_a_failover unpacked/usr/share/doc/libzcache-dev/examples/quickstart.c

    sudo install -D -o zcache /dev/null /var/lib/zcache/saved
    apt_get purge zcache libzcache0 libzcache-dev
    [ ! -e /etc/default/zcache ]
    [ ! -e /var/lib/zcache ]
}

main_pid() {
    systemctl show --value --property MainPID zcache
}

from_service() {
    local ZCACHE_NODES=127.0.0.1:7420 pid
    apt_get install systemd dbus
    sudo rm -f /usr/sbin/policy-rc.d # an image's rule that installing starts no service
    sudo touch /run/boot
    until sudo systemctl --quiet is-active basic.target 2>/dev/null; do sleep 0.2; done
    sudo systemctl start dbus

    apt_get install /given/zcache_*.deb
    zcache set kept 'through a restart'
    [ "$(stat -c %U "/proc/$(main_pid)")" = zcache ]
    pid=$(main_pid)
    sudo systemctl reload zcache
    zcache get kept >/dev/null
    [ "$(main_pid)" = "$pid" ]
    apt_get reinstall /given/zcache_*.deb
    [ "$(main_pid)" != "$pid" ]
    [ "$(zcache get kept)" = 'through a restart' ]
    sudo kill -KILL "$(main_pid)"
    zcache set after 'a crash' --timeout 20s

    apt_get install zookeeper
    /given/zookeeper.sh ~/zookeeper 2181 >~/zookeeper.log 2>&1 &
    export ZCACHE_PASSWORD=correct-horse
    echo $ZCACHE_PASSWORD | sudo install -D -m 640 -g zcache /dev/stdin /etc/zcache/password
    printf 'ZCACHE_%s\n' BIND=0.0.0.0 PASSWORD_FILE=/etc/zcache/password \
        ZOOKEEPER=localhost:2181 CLUSTER_SIZE=1 | sudo tee -a /etc/default/zcache >/dev/null
    sudo systemctl restart zcache
    /given/await-sync.sh 1 zcache
    zcache set in 'a cluster'

    echo ZCACHE_MAX_MEMORY=plenty | sudo tee -a /etc/default/zcache >/dev/null
    sudo systemctl restart zcache
    until systemctl --quiet is-failed zcache; do sleep 0.2; done
    [ "$(systemctl show --value --property NRestarts zcache)" = 0 ]
    sudo journalctl -u zcache | grep plenty
}

make_run_serves() {
    make run >~/run.log 2>&1 &
    local make_pid=$!
    until grep -qs 'Ctrl-C stops everything' ~/run.log; do
        kill -0 $make_pid
        sleep 1
    done
    build/zcache set greeting hello
    [ "$(redis-cli -p 7421 get greeting)" = hello ]
    kill $make_pid
    until grep -q '^Stopped' ~/run.log; do sleep 1; done
}

from_source() {
    apt_get install git make
    git clone --quiet file:///given/zcache.git zcache
    cd zcache
    make_run_serves
    [ $# = 0 ] || make "$@"
    sudo make --silent install
    cp client/examples/quickstart.c ~
    cd
    rm -rf zcache
    survives_a_failover quickstart.c
}

"from_$1" "${@:2}"
