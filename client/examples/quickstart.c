/* Stores a value and reads it back.
 *
 *     cc quickstart.c $(pkg-config --cflags --libs zcache) -o quickstart
 *     ./quickstart 127.0.0.1:7420,127.0.0.1:7421,127.0.0.1:7422
 */
#include <stdio.h>
#include <stdlib.h>

#include <zcache.h>

int main(int argc, char **argv) {
    zc_options options = {.size = sizeof options,
                          .nodes = argc > 1 ? argv[1] : NULL,
                          .password = getenv("ZCACHE_PASSWORD")};
    zc_client *client = NULL;
    zc_result value = {0};

    zc_status status = zc_open(&options, &client);
    if (status == ZC_OK) status = zc_set(client, zc_text("greeting"), zc_text("hello"), 60000);
    if (status == ZC_OK) status = zc_get(client, zc_text("greeting"), &value);

    if (status == ZC_OK)
        printf("greeting = %s\n", value.bytes.data);
    else
        fprintf(stderr, "quickstart: %s\n", status == ZC_NOT_FOUND ? "it is gone" : zc_error());

    zc_results_free(&value, 1);
    zc_close(client);
    return status == ZC_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
