#!/bin/bash
# usage: fresh-debian.sh packages DEB...
#        fresh-debian.sh source [MAKE_TARGET...]
# Installs zcache in a new Debian container, as a user who has sudo, and runs a cluster there.
# `source` clones what is committed, and also makes each MAKE_TARGET.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
way=$1
shift

"$root/docker/cluster.sh" base
given=$(mktemp -d)
container=$(docker run --detach --init "${ZCACHE_BASE_IMAGE:-debian:bookworm-slim}" sleep 2h)
trap 'rm -rf "$given"; docker rm --force "$container" >/dev/null' EXIT

cp "$root"/tests/install/*.sh "$root"/tests/tools/{zookeeper,await-sync}.sh "$given"
if [ "$way" = packages ]; then
    cp "$@" "$given"
    set --
else
    git clone --quiet --bare "$root" "$given/zcache.git"
fi
chmod 755 "$given"
docker cp --quiet "$given" "$container:/given"

docker exec "$container" sh -ec '
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qq install sudo >/dev/null
    useradd --create-home user
    chown -R user /given
    echo "user ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/user'
docker exec --user user --workdir /home/user "$container" /given/as-user.sh "$way" "$@"
echo "zcache works from the $way."
