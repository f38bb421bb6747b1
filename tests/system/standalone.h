/* A real standalone zcached, which the variable ZCACHED names, and a client of it. */
#pragma once

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/include/zcache.h"
#include "tests/unit/test.h"

#define PASSWORD "open sesame"
#define KEY zc_text("key")
#define EXPECT(call, expected)                                                       \
    do {                                                                             \
        zc_status got = (call);                                                      \
        ck_assert_msg(got == (expected), "%s; %s", zc_status_name(got), zc_error()); \
    } while (0)

static pid_t server;
static char port[8], address[32];
static zc_client *client;

static inline zc_client *open_with(zc_options options) {
    zc_client *opened;
    options.size = sizeof options;
    if (!options.nodes && !options.zookeeper) options.nodes = address;
    if (!options.password) options.password = PASSWORD;
    EXPECT(zc_open(&options, &opened), ZC_OK);
    return opened;
}

/* Returns a socket that holds a free port. */
static inline int bind_free_port(unsigned *number) {
    struct sockaddr_in place = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(holder, (struct sockaddr *)&place, sizeof place), 0);
    getsockname(holder, (struct sockaddr *)&place, &(socklen_t){sizeof place});
    *number = ntohs(place.sin_port);
    return holder;
}

static inline void start_server(void) {
    char *program = getenv("ZCACHED");
    ck_assert_msg(program, "set ZCACHED to the path of zcached");
    server = fork();
    if (server) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    execve(program, (char *[]){program, "--port", port, "--http-port", "0", NULL},
           (char *[]){"ZCACHE_PASSWORD=" PASSWORD, "ZCACHE_MAX_MEMORY=512m", NULL});
    _exit(127);
}

static inline void kill_server(void) {
    if (!server) return;
    kill(server, SIGKILL);
    waitpid(server, NULL, 0);
    server = 0;
}

static inline void freeze_server(void) {
    kill(server, SIGSTOP);
    waitpid(server, NULL, WUNTRACED);
}

static inline void set_up(void) {
    unsigned number;
    /* Held to the end, so that no test beside this one gets it. The server may bind it too. */
    setsockopt(bind_free_port(&number), SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    snprintf(port, sizeof port, "%u", number);
    snprintf(address, sizeof address, "127.0.0.1:%u", number);
    start_server();
    client = open_with((zc_options){.timeout_ms = 60000});
    EXPECT(zc_get(client, KEY, NULL), ZC_NOT_FOUND);
}

static inline void tear_down(void) {
    zc_close(client);
    kill_server();
}

static inline void expect_value(zc_bytes key, zc_bytes expected) {
    zc_result value;
    EXPECT(zc_get(client, key, &value), ZC_OK);
    ck_assert_uint_eq(value.bytes.length, expected.length);
    ck_assert(memcmp(value.bytes.data, expected.data, expected.length) == 0);
    ck_assert_int_eq(value.bytes.data[expected.length], '\0');
    zc_results_free(&value, 1);
}
