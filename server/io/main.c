#include <signal.h>
#include <stdlib.h>

#include "server/io/server.h"

int main(int argument_count, char **arguments) {
    struct config config;
    config_load(&config, argument_count, arguments);
    signal(SIGPIPE, SIG_IGN);

    /* Not exit(), in which libuv would wait for any name lookup that hangs. */
    struct server server;
    _Exit(server_run(&server, &config));
}
