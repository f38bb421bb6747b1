#include <malloc.h>
#include <signal.h>
#include <stdlib.h>

#include "server/io/server.h"

/* Buffers of up to a few MiB come and go with every large value. By default their pages would go
 * back to the system each time, and page faults cost more than all the copying. */
static void keep_heap_warm(void) {
    mallopt(M_MMAP_THRESHOLD, HUGE_BUFFER_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * HUGE_BUFFER_BYTES);
    /* Or small blocks that were freed in slices would all be merged in one long pause. */
    mallopt(M_MXFAST, 0);
}

int main(int argument_count, char **arguments) {
    struct config config;
    config_load(&config, argument_count, arguments);
    signal(SIGPIPE, SIG_IGN);
    keep_heap_warm();

    /* Not exit(), in which libuv would wait for any name lookup that hangs. */
    struct server server;
    _Exit(server_run(&server, &config));
}
