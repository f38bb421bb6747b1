#!/bin/bash
# usage: fresh-debian.sh packages | service DEB...
#        fresh-debian.sh source [MAKE_TARGET...]
# Installs zcache in a new Debian container, as a user who has sudo, and runs it there. `service`
# boots systemd first. `source` clones what is committed, and also makes each MAKE_TARGET.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
way=$1
shift

"$root/docker/cluster.sh" base
given=$(mktemp -d)
image=${ZCACHE_BASE_IMAGE:-debian:bookworm-slim}
if [ "$way" = service ]; then
    # To confine a service, systemd must mount, look into its processes and make control groups.
    container=$(docker run --detach --cgroupns private --cap-add SYS_ADMIN --cap-add SYS_PTRACE \
        --tmpfs /run --security-opt apparmor=unconfined --env container=docker "$image" sh -ec '
        until [ -e /run/boot ]; do sleep 0.2; done
        umount --recursive /sys/fs/cgroup
        mount --types cgroup2 none /sys/fs/cgroup
        exec /lib/systemd/systemd --unit basic.target')
else
    container=$(docker run --detach --init "$image" sleep 2h)
fi
trap 'rm -rf "$given"; docker rm --force "$container" >/dev/null' EXIT

cp "$root"/tests/install/*.sh "$root"/tests/tools/{zookeeper,await-sync}.sh "$given"
if [ "$way" = source ]; then
    git clone --quiet --bare "$root" "$given/zcache.git"
else
    cp "$@" "$given"
    set --
fi
# The container reaches packages as this machine does.
apt-config dump | sed -En '/^Acquire::https?::Proxy/p' >"$given/apt-proxy"
cp "${PIP_CERT:-/etc/ssl/certs/ca-certificates.crt}" "$given/authorities.crt"
chmod 755 "$given"
docker cp --quiet "$given" "$container:/given"

docker exec "$container" sh -ec '
    cp /given/apt-proxy /etc/apt/apt.conf.d
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qq install sudo >/dev/null
    useradd --create-home user
    chown -R user /given
    echo "user ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/user'
docker exec --user user --workdir /home/user --env PIP_CERT=/given/authorities.crt "$container" \
    /given/as-user.sh "$way" "$@"
echo "zcache works from the $way."
