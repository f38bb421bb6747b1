#include "client/cli/connect.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/input.h"
#include "client/cli/print/output.h"
#include "proto/base/secret.h"
#include "proto/base/text.h"

#define MAX_PASSWORD_FILE_BYTES (8 * KIB)
#define PATIENT_TIMEOUT_MS (5 * 60 * 1000)

/* Leaves a C string in `password`, or returns why not. */
static const char *read_password(const char *path, struct buffer *password) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return strerror(errno);
    int error = input_read_all(descriptor, MAX_PASSWORD_FILE_BYTES, password);
    close(descriptor);
    if (error) return strerror(error);

    buffer_reserve(password, 1);
    struct slice secret;
    const char *complaint = secret_find((struct slice){password->bytes, password->length}, &secret);
    if (complaint) return complaint;
    memmove(password->bytes, secret.bytes, secret.length);
    password->bytes[secret.length] = '\0';
    return NULL;
}

/* From the option's file, or else from the variable. `secret->bytes` stays NULL with neither. */
static enum exit_status load_secret(struct cli *cli, enum option_id id, const char *variable_name,
                                    struct buffer *secret) {
    const char *path = cli->options[id].text;
    char *variable = getenv(variable_name);
    size_t length = variable ? strlen(variable) : 0;
    if (length && !path) buffer_append(secret, (struct slice){variable, length + 1});
    if (length) explicit_bzero(variable, length); /* `ps e` shows the environment */
    const char *complaint = path ? read_password(path, secret) : NULL;
    if (!complaint) return EXIT_DONE;
    return fail(cli, EXIT_WRONG_USE, "--%s \"%s\": %s", option_row(id)->name,
                text_excerpt(slice_of(path)).text, complaint);
}

static enum exit_status open_client(struct cli *cli, const char *password,
                                    const char *zookeeper_auth) {
    const struct option_value *options = cli->options;
    zc_status status = zc_open(
        &(zc_options){
            .size = sizeof(zc_options),
            .nodes = options[OPTION_ZOOKEEPER].given ? NULL : options[OPTION_NODES].text,
            .zookeeper = options[OPTION_ZOOKEEPER].text,
            .cluster = options[OPTION_CLUSTER].text,
            .password = password,
            .zookeeper_auth = zookeeper_auth,
            .cache = options[OPTION_CACHE].text,
            .timeout_ms = options[OPTION_TIMEOUT].number,
            .tls = options[OPTION_TLS].given,
            .tls_ca = options[OPTION_TLS_CA].text,
            .tls_cert = options[OPTION_TLS_CERT].text,
            .tls_key = options[OPTION_TLS_KEY].text,
            .tls_name = options[OPTION_TLS_NAME].text,
        },
        &cli->client);
    return status == ZC_OK ? EXIT_DONE : fail_call(cli, status);
}

enum exit_status connect_client(struct cli *cli) {
    if (cli->options[OPTION_NODES].given && cli->options[OPTION_ZOOKEEPER].given)
        return fail(cli, EXIT_WRONG_USE, "give --nodes or --zookeeper, not both");
    /* The library would take an empty one for its default, and so might write to the wrong place.
     */
    for (enum option_id id = OPTION_NODES; id <= OPTION_CACHE; id++)
        if (cli->options[id].given && !*cli->options[id].text)
            return fail(cli, EXIT_WRONG_USE, "--%s is empty; write %s", option_row(id)->name,
                        option_row(id)->value_name);

    struct buffer password = {0}, zookeeper_auth = {0};
    enum exit_status status = load_secret(cli, OPTION_PASSWORD_FILE, "ZCACHE_PASSWORD", &password);
    if (status == EXIT_DONE)
        status =
            load_secret(cli, OPTION_ZOOKEEPER_AUTH_FILE, "ZCACHE_ZOOKEEPER_AUTH", &zookeeper_auth);
    if (status == EXIT_DONE) status = open_client(cli, password.bytes, zookeeper_auth.bytes);
    buffer_free(&password);
    buffer_free(&zookeeper_auth);
    return status;
}

zc_status run_patiently(struct cli *cli, const zc_op *op, zc_result *result) {
    if (cli->options[OPTION_TIMEOUT].given) return zc_run(cli->client, op, result);
    *result = (zc_result){0};
    zc_status status = zc_cache_list(cli->client, "default", NULL);
    if (status == ZC_OK && !cli->patient_client)
        status = zc_share(cli->client, NULL, PATIENT_TIMEOUT_MS, &cli->patient_client);
    return status == ZC_OK ? zc_run(cli->patient_client, op, result) : status;
}

zc_status run_for_json(struct cli *cli, zc_op op, struct json_value **document) {
    zc_result answer;
    zc_status status = zc_run(cli->client, &op, &answer);
    *document = status == ZC_OK ? json_parse(slice_of_bytes(answer.bytes)) : NULL;
    zc_results_free(&answer, 1);
    return status;
}
