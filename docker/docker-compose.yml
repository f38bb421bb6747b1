# ZooKeeper and three nodes, published on 127.0.0.1:7420 to 7422, with HTTP on 8420 to 8422.
# See docs/docker.md.
x-hardened: &hardened
  # A crash restarts a container. `docker kill` and `docker stop` do not.
  restart: on-failure
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-build: &build
  context: ..
  dockerfile: docker/Dockerfile
  args:
    BASE_IMAGE: ${ZCACHE_BASE_IMAGE:-debian:bookworm-slim}
    http_proxy:
    https_proxy:

x-node: &node
  <<: *hardened
  image: ${COMPOSE_PROJECT_NAME:-zcache}-node # node1 builds it for all three
  pull_policy: never
  depends_on: [zookeeper]
  read_only: true
  stop_grace_period: 2m # a node saves before it exits
  healthcheck:
    # The image has no curl.
    test:
      - CMD
      - bash
      - -c
      - >-
        exec 3<>/dev/tcp/127.0.0.1/8420 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 &&
        grep -qx ready <&3
  environment:
    ZCACHE_HTTP_HOSTS: node1,node2,node3
    ZCACHE_DATA_DIR: /var/lib/zcache
    ZCACHE_ZOOKEEPER: zookeeper:2181
    ZCACHE_PASSWORD:
    # Without a password. Only this machine can reach the ports.
    ZCACHE_ALLOW_ANONYMOUS: "true"

# Clients on the host are told the advertised names too, so they are names that no real machine has.
services:
  zookeeper:
    <<: *hardened
    image: ${COMPOSE_PROJECT_NAME:-zcache}-zookeeper
    build: {<<: *build, target: zookeeper}
    pull_policy: build
    # It knows whose files are current. Without that, a restart brings back no entries.
    volumes: ["zookeeper:/var/lib/zookeeper"]

  node1:
    <<: *node
    build: {<<: *build, target: node}
    pull_policy: build
    command: zcached --node-id node1 --advertise node1.zcache.internal:7420
    networks: {default: {aliases: [node1.zcache.internal]}}
    ports: ["127.0.0.1:${NODE1_PORT:-7420}:7420", "127.0.0.1:${NODE1_HTTP_PORT:-8420}:8420"]
    volumes: ["node1:/var/lib/zcache"]

  node2:
    <<: *node
    command: zcached --node-id node2 --advertise node2.zcache.internal:7420
    networks: {default: {aliases: [node2.zcache.internal]}}
    ports: ["127.0.0.1:${NODE2_PORT:-7421}:7420", "127.0.0.1:${NODE2_HTTP_PORT:-8421}:8420"]
    volumes: ["node2:/var/lib/zcache"]

  node3:
    <<: *node
    command: zcached --node-id node3 --advertise node3.zcache.internal:7420
    networks: {default: {aliases: [node3.zcache.internal]}}
    ports: ["127.0.0.1:${NODE3_PORT:-7422}:7420", "127.0.0.1:${NODE3_HTTP_PORT:-8422}:8420"]
    volumes: ["node3:/var/lib/zcache"]

volumes: {zookeeper: {}, node1: {}, node2: {}, node3: {}}
