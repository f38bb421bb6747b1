/* The public functions that run one operation of a given kind. */
#include "client/include/zcache.h"

zc_status zc_get(zc_client *client, zc_bytes key, zc_result *value) {
    return zc_run(client, &(zc_op){ZC_GET, .key = key}, value);
}

zc_status zc_set(zc_client *client, zc_bytes key, zc_bytes value, uint64_t ttl_ms) {
    return zc_run(client, &(zc_op){ZC_SET, .key = key, .value = value, .ttl_ms = ttl_ms}, NULL);
}

zc_status zc_delete(zc_client *client, zc_bytes key) {
    return zc_run(client, &(zc_op){ZC_DELETE, .key = key}, NULL);
}

zc_status zc_increment(zc_client *client, zc_bytes key, int64_t amount, int64_t *value) {
    zc_result result;
    zc_status status =
        zc_run(client, &(zc_op){ZC_INCREMENT, .key = key, .amount = amount}, &result);
    if (value && status == ZC_OK) *value = result.integer;
    zc_results_free(&result, 1);
    return status;
}

zc_status zc_get_field(zc_client *client, zc_bytes key, zc_bytes field, zc_result *value) {
    return zc_run(client, &(zc_op){ZC_GET_FIELD, key, .field = field}, value);
}

zc_status zc_get_fields(zc_client *client, zc_bytes key, zc_result *map) {
    return zc_run(client, &(zc_op){ZC_GET_FIELDS, .key = key}, map);
}

zc_status zc_set_field(zc_client *client, zc_bytes key, zc_bytes field, zc_bytes value) {
    return zc_run(client, &(zc_op){ZC_SET_FIELD, key, value, .field = field}, NULL);
}

zc_status zc_command(zc_client *client, const zc_bytes *words, size_t count, zc_result *result) {
    return zc_run(client, &(zc_op){ZC_COMMAND, .words = words, .word_count = count}, result);
}

/* The cluster refuses an empty name or statement, and says what it lacks. */
static zc_bytes text_or_empty(const char *text) {
    return zc_text(text ? text : "");
}

zc_status zc_processor_put(zc_client *client, const char *name, zc_bytes source) {
    return zc_run(client, &(zc_op){ZC_PUT_PROCESSOR, .key = text_or_empty(name), .value = source},
                  NULL);
}

zc_status zc_process(zc_client *client, const char *name, zc_bytes key, const zc_bytes *arguments,
                     size_t count, zc_result *json) {
    zc_op op = {ZC_PROCESS, key, text_or_empty(name), .words = arguments, .word_count = count};
    return zc_run(client, &op, json);
}

zc_status zc_query(zc_client *client, const char *sql, const zc_bytes *arguments, size_t count,
                   zc_result *page) {
    zc_op op = {ZC_QUERY, .value = text_or_empty(sql), .words = arguments, .word_count = count};
    return zc_run(client, &op, page);
}

zc_status zc_query_more(zc_client *client, zc_bytes cursor, zc_result *page) {
    return zc_run(client, &(zc_op){ZC_QUERY_MORE, .key = cursor}, page);
}
