#!/bin/bash
# usage: cluster.sh base | up | down | test ZCACHE
# The compose cluster behind `make docker-up`, `docker-down` and `docker-test`.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
tools=$here/../tests/tools
base_image=${ZCACHE_BASE_IMAGE:-debian:bookworm-slim}
services=(node1 node2 node3)

fail() {
    echo "$*" >&2
    exit 1
}

use_project() {
    command -v docker >/dev/null || fail "Docker is missing. On Debian, install docker.io."
    docker info >/dev/null 2>&1 ||
        fail "Docker's engine does not answer. Start it, or get the right to use it."
    if docker compose version >/dev/null 2>&1; then
        compose=(docker compose)
    elif command -v docker-compose >/dev/null; then
        compose=(docker-compose)
    else
        fail "Docker Compose is missing. On Debian, install docker-compose."
    fi
    compose+=(--file "$here/docker-compose.yml")
    export COMPOSE_PROJECT_NAME=$1
}

provide_base_image() {
    docker image inspect "$base_image" >/dev/null 2>&1 && return
    docker pull "$base_image" && return
    echo "Cannot pull $base_image, so making an image of that name with debootstrap."
    "$tools/packages.sh" debootstrap
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" "$here/debootstrap.sh" |
        docker import --message 'made locally with debootstrap' - "$base_image" && return
    docker rmi "$base_image" >/dev/null 2>&1 || true
    fail "Could not make $base_image. Set ZCACHE_BASE_IMAGE to a Debian 12 image that you have."
}

container_of() {
    "${compose[@]}" ps -q "$1"
}

published_addresses() {
    for service in "${services[@]}"; do
        docker port "$(container_of "$service")" 7420/tcp
    done | paste -s -d , -
}

# A build takes apt's proxy as an argument, which Docker keeps out of the image and its history.
build_images() (
    eval "$(apt-config shell http_proxy Acquire::http::Proxy https_proxy Acquire::https::Proxy 2>/dev/null)"
    export http_proxy https_proxy
    "${compose[@]}" build --force-rm
)

start() {
    provide_base_image
    echo "Building the images; the first time takes a few minutes."
    local output
    output=$(build_images 2>&1) || fail "$(tail -n 40 <<<"$output")"
    "${compose[@]}" up --detach --no-build
    await_cluster
}

await_cluster() {
    zcache_inside=(docker exec "$(container_of node1)" zcache)
    "$tools/await-sync.sh" 3 "${zcache_inside[@]}" || fail "$("${compose[@]}" logs --tail 20)"
}

up() {
    use_project zcache
    start
    echo
    "${zcache_inside[@]}" status
    echo
    echo "The nodes are at $(published_addresses). \`make docker-down\` removes them."
    echo "The console is at http://$(http_address_of node1)."
}

down() {
    use_project zcache
    "${compose[@]}" down --remove-orphans
    echo "The saved data stays in volumes. \`docker compose down --volumes\` in docker/ removes it."
}

expect() {
    [ "$2" = "$3" ] || fail "$("${compose[@]}" logs --tail 20)
FAILED: $1 is \"$2\", not \"$3\""
}

inspect() {
    docker inspect --format "$2" "$(container_of "$1")"
}

expect_healthy_and_not_root() {
    for _ in {1..60}; do
        [ "$(inspect "$1" '{{.State.Health.Status}}')" = healthy ] && break
        sleep 0.5
    done
    expect "$1's health" "$(inspect "$1" '{{.State.Health.Status}}')" healthy
    expect "$1's user" "$(docker exec "$(container_of "$1")" id -u)" 10001
}

http_address_of() {
    docker port "$(container_of "$1")" 8420/tcp
}

http_get() {
    curl --silent --show-error --noproxy '*' --user ":${ZCACHE_PASSWORD:-}" "http://$(http_address_of "$1")$2"
}

leader() {
    "$zcache" --json leader | sed -n 's/.*"id": *"\([^"]*\)".*/\1/p'
}

# The images' layers stay, for the next build.
remove_test_cluster() {
    "${compose[@]}" down --volumes --timeout 2 >/dev/null 2>&1 || true
    docker rmi --no-prune "$COMPOSE_PROJECT_NAME"-{node,zookeeper} >/dev/null 2>&1 || true
}

# A project and ports of its own keep it apart from the cluster of `up`.
run_test() {
    zcache=$1
    use_project "zcache-test-$$"
    export NODE1_PORT=0 NODE2_PORT=0 NODE3_PORT=0
    export NODE1_HTTP_PORT=0 NODE2_HTTP_PORT=0 NODE3_HTTP_PORT=0
    trap remove_test_cluster EXIT
    trap 'exit 130' INT TERM
    start
    for service in zookeeper "${services[@]}"; do expect_healthy_and_not_root "$service"; done

    unset ZCACHE_ZOOKEEPER ZCACHE_CLUSTER
    ZCACHE_NODES=$(published_addresses)
    export ZCACHE_NODES
    "$zcache" set before written-before-the-kill >/dev/null

    expect "the value over HTTP" "$(http_get node2 /v1/caches/default/entries/before)" \
        written-before-the-kill

    local killed container
    killed=$(leader)
    container=$(container_of "$killed")
    echo "Killing the leader, $killed"
    docker kill "$container" >/dev/null
    expect "the old value" "$("$zcache" get before)" written-before-the-kill
    "$zcache" set after written-after-the-kill >/dev/null
    expect "the new value" "$("$zcache" get after)" written-after-the-kill
    expect "$killed's state" "$(inspect "$killed" '{{.State.Status}}')" exited
    [ "$(leader)" != "$killed" ] || fail "FAILED: $killed still leads"

    echo "Starting $killed again"
    docker start "$container" >/dev/null
    "$tools/await-sync.sh" 3 docker exec "$container" zcache
    expect "the value at $killed" "$(docker exec "$container" zcache get after)" written-after-the-kill

    echo "Removing every container, and starting new ones on the same volumes"
    "${compose[@]}" down
    "${compose[@]}" up --detach --no-build
    await_cluster
    expect "the value after a full stop" "$("${zcache_inside[@]}" get after)" written-after-the-kill
    echo "The Docker test passed."
}

case ${1:-} in
base) provide_base_image ;;
up) up ;;
down) down ;;
test) run_test "$2" ;;
*) fail "usage: $0 base | up | down | test ZCACHE" ;;
esac
