# Two images from one Debian base, the targets `zookeeper` and `node`. Build from the root.
ARG BASE_IMAGE=debian:bookworm-slim

FROM $BASE_IMAGE AS base
COPY tests/tools/packages.sh tests/tools/packages.txt /usr/local/lib/packages/

FROM base AS zookeeper
RUN /usr/local/lib/packages/packages.sh zookeeper-image \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
    && useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin zookeeper \
    && install -d -o zookeeper /var/lib/zookeeper
COPY --chown=10001 docker/zoo.cfg /etc/zookeeper/
USER 10001
EXPOSE 2181
# The port accepts before ZooKeeper serves, so ask it.
HEALTHCHECK --interval=2s --timeout=5s --start-period=30s \
    CMD ["bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/2181 && echo srvr >&3 && grep -q Mode <&3"]
CMD ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx128m", \
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=error", \
    "-cp", "/usr/share/java/slf4j-simple.jar:/usr/share/java/zookeeper.jar", \
    "org.apache.zookeeper.server.ZooKeeperServerMain", "/etc/zookeeper/zoo.cfg"]

FROM base AS build
RUN /usr/local/lib/packages/packages.sh build
WORKDIR /source
COPY Makefile ./
COPY proto proto
COPY election election
COPY client client
COPY server server
RUN make -s -j"$(nproc)" RELEASE_EXTRAS= build/zcached build/zcache \
    && strip build/zcached build/zcache

FROM base AS node
RUN /usr/local/lib/packages/packages.sh node-image \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
    && useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin zcache \
    && install -d -o zcache -m 700 /var/lib/zcache
COPY --from=build /source/build/zcached /source/build/zcache /usr/local/bin/
USER 10001
ENV ZCACHE_BIND=0.0.0.0
EXPOSE 7420 8420
# Healthy when this node answers and its cluster has a leader.
HEALTHCHECK --interval=2s --timeout=5s --start-period=30s \
    CMD zcache --nodes "127.0.0.1:${ZCACHE_PORT:-7420}" status >/dev/null || exit 1
CMD ["zcached"]
