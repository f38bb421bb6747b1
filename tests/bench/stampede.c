/* -c threads miss one key at once, through -l library clients of the cluster. Reports the loads. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/bench/driver.h"

enum { LOAD_US = 100000 };

static pthread_barrier_t start;
static atomic_uint loads;

static int load_slowly(void *context, const zc_bytes *keys, size_t count, zc_load *load) {
    (void)context, (void)count;
    loads++;
    usleep(LOAD_US);
    return zc_load_found(load, 0, keys[0], 0) != ZC_OK;
}

static void *call(void *client) {
    zc_loader loader = {.size = sizeof loader, .load = load_slowly};
    zc_result value;
    pthread_barrier_wait(&start);
    if (zc_get_or_load(client, zc_text("stampede"), &loader, &value) != ZC_OK)
        die("%s", zc_error());
    if (strcmp(value.bytes.data, "stampede") != 0) die("a caller got the wrong value");
    zc_results_free(&value, 1);
    return NULL;
}

int main(int count, char **arguments) {
    struct settings settings = settings_read(count, arguments);
    zc_client **clients = calloc(settings.clients, sizeof *clients);
    pthread_t *threads = calloc(settings.connections, sizeof *threads);
    if (!clients || !threads) die("out of memory");
    for (size_t i = 0; i < settings.clients; i++) clients[i] = library_connect(&settings);

    pthread_barrier_init(&start, NULL, (unsigned)settings.connections);
    for (size_t i = 0; i < settings.connections; i++)
        if (pthread_create(&threads[i], NULL, call, clients[i % settings.clients]) != 0)
            die("cannot start a thread");
    for (size_t i = 0; i < settings.connections; i++) pthread_join(threads[i], NULL);
    printf("{\"loads\": %u}\n", loads);

    for (size_t i = 0; i < settings.clients; i++) zc_close(clients[i]);
    free(clients);
    free(threads);
    return 0;
}
