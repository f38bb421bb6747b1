/* A real ZooKeeper on a free port, which ends with the process that started it. Run from the
 * project's root. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct private_zookeeper {
    pid_t pid;
    uint16_t port;
    int port_holder;
    char directory[32];
    char address[32]; /* 127.0.0.1:PORT */
};

/* Picks the port and the folder, and starts nothing. */
void private_zookeeper_prepare(struct private_zookeeper *server);

/* Returns once it serves. Sessions last from 200 ms to 10 s. */
void private_zookeeper_start(struct private_zookeeper *server);
void private_zookeeper_kill(struct private_zookeeper *server);
void private_zookeeper_wipe(const struct private_zookeeper *server);

/* Kills it if it runs, and removes its folder. */
void private_zookeeper_remove(struct private_zookeeper *server);
