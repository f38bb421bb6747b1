#include "server/io/config.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

#include "election/zookeeper.h"
#include "proto/base/secret.h"
#include "proto/base/text.h"
#include "proto/base/units.h"
#include "server/io/flags.h"
#include "server/io/log.h"
#include "server/io/machine.h"

#define DEFAULT_MAX_MEMORY ((uint64_t)1024 * MIB)
#define DEFAULT_BACKLOG_BYTES (32 * MIB)
#define UNCHOSEN_BACKLOG UINT64_MAX

enum { UNCHOSEN_PORT = UINT16_MAX + 1, HTTP_PORT_OFFSET = 1000 };

#define SHOWN(string) text_excerpt(slice_of(string)).text

static const char *read_secret(const char *flag, const char *path, struct secret *room) {
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(room->bytes, 1, sizeof room->bytes, file) : 0;
    const char *fault = !file || ferror(file) ? strerror(errno) : NULL;
    if (file) fclose(file);

    struct slice secret;
    if (!fault) fault = secret_find((struct slice){room->bytes, length}, &secret);
    if (fault) flags_refuse("%s: cannot use \"%s\": %s", flag, SHOWN(path), fault);
    size_t end = (size_t)(secret.bytes - room->bytes) + secret.length;
    if (text_trim((struct slice){room->bytes + end, length - end}).length)
        flags_refuse("%s: cannot use \"%s\": a password is one line of text", flag, SHOWN(path));
    room->bytes[end] = '\0';
    return secret.bytes;
}

/* From the flag's file, or else from the variable. NULL if neither is given. */
static const char *load_secret(const char *flag, const char *path, const char *variable_name,
                               struct secret *room) {
    char *variable = getenv(variable_name);
    size_t length = variable ? strlen(variable) : 0;
    if (length > MAX_PASSWORD_BYTES)
        flags_refuse("%s: a password may have 4096 bytes", variable_name);
    if (length) {
        memcpy(room->bytes, variable, length + 1);
        explicit_bzero(variable, length); /* `ps e` shows the environment */
    }
    if (path) return read_secret(flag, path, room);
    return length ? room->bytes : NULL;
}

static void load_passwords(struct config *config) {
    config->password = load_secret("--password-file", config->password_file, "ZCACHE_PASSWORD",
                                   &config->password_room);
    config->readonly_password =
        load_secret("--readonly-password-file", config->readonly_password_file,
                    "ZCACHE_READONLY_PASSWORD", &config->readonly_password_room);
    if (!config->readonly_password) return;
    if (!config->password)
        flags_refuse("there is a read-only password and no other, so anyone could write; set "
                     "ZCACHE_PASSWORD or --password-file too");
    if (strcmp(config->password, config->readonly_password) == 0)
        flags_refuse("the read-only password is the same as the full one; choose another");
}

static void load_zookeeper_auth(struct config *config) {
    config->zookeeper_auth = load_secret("--zookeeper-auth-file", config->zookeeper_auth_file,
                                         "ZCACHE_ZOOKEEPER_AUTH", &config->zookeeper_auth_room);
    const char *complaint = zookeeper_check_auth(config->zookeeper_auth);
    if (complaint) flags_refuse("%s", complaint);
}

/* Prefers IPv4, so that "localhost" means what most clients take it to. */
static void resolve_bind(struct config *config, struct address *bound) {
    const char *complaint = address_parse(slice_of(config->bind), 0, bound);
    if (complaint || bound->port)
        flags_refuse(
            "--bind: \"%s\" is not a host; write one such as 0.0.0.0, and the port in --port",
            SHOWN(config->bind));
    bound->port = (uint16_t)config->port;

    char port[sizeof "65535"];
    snprintf(port, sizeof port, "%u", bound->port);
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int error = getaddrinfo(bound->host, port, &hints, &found);
    if (error)
        flags_refuse("--bind: cannot resolve \"%s\": %s; name an address of this machine",
                     SHOWN(config->bind), gai_strerror(error));
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next) chosen = chosen->ai_next;
    if (chosen->ai_family != AF_INET) chosen = found;
    memcpy(&config->listen_address, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    config->listen_text = address_format(bound);
}

static void choose_http_port(struct config *config, struct address bound) {
    if (config->http_port == UNCHOSEN_PORT) config->http_port = config->port + HTTP_PORT_OFFSET;
    if (config->http_port > UINT16_MAX) {
        log_line("serving no HTTP, as --port plus %d is no port; --http-port gives it one",
                 HTTP_PORT_OFFSET);
        config->http_port = 0;
    }
    if (config->http_port == config->port)
        flags_refuse("--http-port must differ from --port; leave it out, or give 0 for no HTTP");
    bound.port = (uint16_t)config->http_port;
    config->http_text = address_format(&bound);
}

enum reach { REACH_LOOPBACK, REACH_ONE_ADDRESS, REACH_ALL_ADDRESSES };

static enum reach reach_of(const struct sockaddr_storage *address) {
    if (address->ss_family == AF_INET) {
        in_addr_t ip = ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr);
        if (ip >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET) return REACH_LOOPBACK;
        return ip == INADDR_ANY ? REACH_ALL_ADDRESSES : REACH_ONE_ADDRESS;
    }
    const struct in6_addr *ip = &((const struct sockaddr_in6 *)address)->sin6_addr;
    if (IN6_IS_ADDR_LOOPBACK(ip)) return REACH_LOOPBACK;
    return IN6_IS_ADDR_UNSPECIFIED(ip) ? REACH_ALL_ADDRESSES : REACH_ONE_ADDRESS;
}

static void choose_identity(struct config *config, struct address address) {
    if (config->advertise) {
        const char *complaint = address_parse(slice_of(config->advertise), address.port, &address);
        if (!complaint && (strcmp(address.host, "0.0.0.0") == 0 || strcmp(address.host, "::") == 0))
            complaint = "reaches no node; write the address by which others know this machine";
        if (complaint) flags_refuse("--advertise: \"%s\" %s", SHOWN(config->advertise), complaint);
    } else if (reach_of(&config->listen_address) == REACH_ALL_ADDRESSES &&
               !machine_own_address(config->listen_address.ss_family, address.host,
                                    sizeof address.host)) {
        snprintf(address.host, sizeof address.host, "127.0.0.1"); /* the machine has no other */
    }

    struct identity *identity = &config->identity;
    memcpy(identity->address, address_format(&address).text, sizeof identity->address);
    const char *id = config->node_id ? config->node_id : identity->address;
    if (strlen(id) > MAX_NAME_BYTES)
        flags_refuse("the advertised address is too long to be this node's id; give a --node-id");
    memcpy(identity->id, id, strlen(id) + 1);
}

/* A leader sends no beats while a script runs. */
static void check_script_timeout(const struct config *config) {
    uint64_t least_ms = 4 * config->script_timeout_ms;
    if (config->zookeeper && config->failure_timeout_ms < least_ms)
        flags_refuse("--script-timeout may be a quarter of --failure-timeout, or a slow script "
                     "would look like a failed leader; lower it, or give --failure-timeout %s",
                     units_format_time(least_ms).text);
}

static void check_tls(const struct tls_settings *tls) {
    bool is_wanted = tls->cert || tls->key || tls->ca || tls->name || tls->demands_client_certs;
    if (is_wanted && !(tls->cert && tls->key))
        flags_refuse("TLS needs both --tls-cert and --tls-key");
    if (tls->demands_client_certs && !tls->ca)
        flags_refuse("--tls-client-certs needs --tls-ca, to say who signs them");
}

static void divide_memory(struct config *config) {
    uint64_t container_bytes = machine_memory_limit();
    if (!config->max_memory) config->max_memory = MIN(DEFAULT_MAX_MEMORY, container_bytes / 2);
    config->headroom = headroom_beside(config->max_memory, container_bytes);
    if (config->backlog_bytes == UNCHOSEN_BACKLOG)
        config->backlog_bytes = headroom_fit(config->headroom, DEFAULT_BACKLOG_BYTES);
}

void config_load(struct config *config, int argument_count, char **arguments) {
    *config = (struct config){.http_port = UNCHOSEN_PORT, .backlog_bytes = UNCHOSEN_BACKLOG};
    flags_parse(config, argument_count, arguments);
    check_script_timeout(config);
    check_tls(&config->tls);
    load_passwords(config);
    load_zookeeper_auth(config);

    struct address bound;
    resolve_bind(config, &bound);
    if (reach_of(&config->listen_address) != REACH_LOOPBACK && !config->password &&
        !config->allow_anonymous)
        flags_refuse("--bind %s lets other machines in, and there is no password; set "
                     "ZCACHE_PASSWORD or --password-file, or give --allow-anonymous",
                     bound.host);
    choose_http_port(config, bound);
    choose_identity(config, bound);
    divide_memory(config);
}
