/* A node's settings, from its flags and its environment. docs/configuration.md explains them. */
#pragma once

#include <sys/socket.h>

#include "election/election.h"
#include "proto/base/address.h"
#include "proto/tls/credentials.h"
#include "server/store/headroom.h"

enum { EXIT_WRONG_USE = 2 };

struct config {
    /* The flags. A text that was not given, and has no default, is NULL. */
    const char *bind, *advertise, *node_id;
    const char *zookeeper, *cluster;
    const char *password_file, *readonly_password_file, *zookeeper_auth_file, *data_dir, *policy;
    const char *http_hosts;
    uint64_t port, http_port, cluster_size; /* http_port is 0 for none */
    uint64_t max_memory, max_entries, backlog_bytes;
    uint64_t default_ttl_ms, request_timeout_ms, save_interval_ms;
    uint64_t session_timeout_ms, failure_timeout_ms, reset_after_ms, script_timeout_ms;
    bool allow_anonymous;
    struct tls_settings tls;

    /* What follows from them. */
    struct headroom headroom;
    struct sockaddr_storage listen_address;
    struct address_text listen_text, http_text;
    struct identity identity; /* the id and the advertised address */
    const char *password, *readonly_password, *zookeeper_auth; /* NULL for none */
    struct secret {
        char bytes[2 * MAX_PASSWORD_BYTES]; /* the whole file */
    } password_room, readonly_password_room, zookeeper_auth_room;
};

/* Ends the process after --help or --version, or with a message and EXIT_WRONG_USE. */
void config_load(struct config *config, int argument_count, char **arguments);
