#include "tests/unit/election/private_zookeeper.h"

#include <check.h>
#include <ftw.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static struct sockaddr_in loopback(uint16_t port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

/* A bound socket that never listens keeps the port from others, yet lets ZooKeeper bind it. */
void private_zookeeper_prepare(struct private_zookeeper *server) {
    *server = (struct private_zookeeper){.directory = "/tmp/zcache-zookeeper-XXXXXX"};
    ck_assert_ptr_nonnull(mkdtemp(server->directory));
    server->port_holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(server->port_holder, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    struct sockaddr_in address = loopback(0);
    ck_assert_int_eq(bind(server->port_holder, (struct sockaddr *)&address, sizeof address), 0);
    getsockname(server->port_holder, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    server->port = ntohs(address.sin_port);
    snprintf(server->address, sizeof server->address, "127.0.0.1:%u", server->port);
}

static bool is_serving(const struct private_zookeeper *server) {
    int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){1, 0},
               sizeof(struct timeval));
    struct sockaddr_in address = loopback(server->port);
    char reply[1024] = "";
    if (connect(connection, (struct sockaddr *)&address, sizeof address) == 0 &&
        send(connection, "srvr", 4, MSG_NOSIGNAL) == 4)
        recv(connection, reply, sizeof reply - 1, MSG_WAITALL);
    close(connection);
    return strstr(reply, "Mode") != NULL;
}

void private_zookeeper_start(struct private_zookeeper *server) {
    const char *port = strchr(server->address, ':') + 1;
    server->pid = fork();
    if (server->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execl("tests/tools/zookeeper.sh", "zookeeper.sh", server->directory, port, "100", NULL);
        _exit(127);
    }
    while (!is_serving(server)) {
        ck_assert_msg(waitpid(server->pid, NULL, WNOHANG) == 0, "ZooKeeper did not start");
        usleep(50000);
    }
}

void private_zookeeper_kill(struct private_zookeeper *server) {
    kill(server->pid, SIGKILL);
    waitpid(server->pid, NULL, 0);
    server->pid = 0;
}

static int remove_entry(const char *path, const struct stat *stat, int type, struct FTW *place) {
    (void)stat, (void)type;
    return place->level ? remove(path) : 0;
}

void private_zookeeper_wipe(const struct private_zookeeper *server) {
    ck_assert_int_eq(nftw(server->directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

void private_zookeeper_remove(struct private_zookeeper *server) {
    if (server->pid) private_zookeeper_kill(server);
    private_zookeeper_wipe(server);
    rmdir(server->directory);
    close(server->port_holder);
}
