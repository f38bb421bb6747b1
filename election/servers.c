#include "election/servers.h"

#include <netdb.h>
#include <stdio.h>

#include "election/zookeeper.h"

enum { ZOOKEEPER_PORT = 2181 };

static bool is_znode_name(struct slice name) {
    for (size_t i = 0; i < name.length; i++)
        if (name.bytes[i] <= ' ' || name.bytes[i] > '~' || name.bytes[i] == '/') return false;
    return name.length && !slice_equals(name, SLICE(".")) && !slice_equals(name, SLICE(".."));
}

static const char *parse_chroot(const char *text, char chroot[MAX_CHROOT_BYTES + 1]) {
    size_t length = strlen(text);
    if (length && text[length - 1] == '/') length--;
    if (length > MAX_CHROOT_BYTES) return "has a chroot of more than 255 bytes";
    for (size_t slash = 0; slash < length;) {
        struct slice name = {text + slash + 1, strcspn(text + slash + 1, "/")};
        if (!is_znode_name(name))
            return "has a bad chroot; write HOST:PORT/name/name, in ASCII and without spaces";
        slash += 1 + name.length;
    }
    memcpy(chroot, text, length);
    chroot[length] = '\0';
    return NULL;
}

const char *servers_parse(const char *text, struct servers *servers) {
    if (strstr(text, "://")) return "is a URL; write HOST:PORT[,HOST:PORT...][/chroot]";
    struct slice hosts = {text, strcspn(text, "/")};
    const char *complaint =
        address_parse_list(hosts, ZOOKEEPER_PORT, servers->addresses, MAX_SERVERS, &servers->count);
    return complaint ? complaint : parse_chroot(text + hosts.length, servers->chroot);
}

const char *zookeeper_check_servers(const char *servers) {
    struct servers parsed;
    return servers_parse(servers, &parsed);
}

const char *zookeeper_check_cluster(const char *cluster) {
    if (strlen(cluster) <= MAX_NAME_BYTES && is_znode_name(slice_of(cluster))) return NULL;
    return "is not a cluster's name; write 1 to 127 ASCII characters, without spaces or slashes";
}

static void add_address(struct resolved_servers *resolved, const struct addrinfo *info,
                        uint16_t port) {
    char host[NUMERIC_ADDRESS_BYTES - sizeof ":65535"];
    size_t length = strlen(resolved->list), room = sizeof resolved->list - length;
    if (room <= NUMERIC_ADDRESS_BYTES ||
        getnameinfo(info->ai_addr, info->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST))
        return;
    snprintf(resolved->list + length, room, "%s:%u,", host, port);
}

const char *servers_resolve(const struct servers *servers, struct resolved_servers *resolved) {
    *resolved = (struct resolved_servers){","};
    int failure = EAI_NONAME;
    for (size_t i = 0; i < servers->count; i++) {
        const struct address *server = &servers->addresses[i];
        struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
        failure = getaddrinfo(server->host, NULL, &hints, &found);
        if (failure) continue;
        for (const struct addrinfo *info = found; info; info = info->ai_next)
            add_address(resolved, info, server->port);
        freeaddrinfo(found);
    }
    return resolved->list[1] ? NULL : gai_strerror(failure);
}

bool servers_include_all(const struct resolved_servers *known,
                         const struct resolved_servers *found) {
    for (const char *comma = found->list, *next; (next = strchr(comma + 1, ',')); comma = next)
        if (!memmem(known->list, strlen(known->list), comma, (size_t)(next - comma) + 1))
            return false;
    return true;
}
