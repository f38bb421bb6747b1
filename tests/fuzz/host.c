#include "tests/fuzz/host.h"

#include "server/front/resp/inline.h"

struct partition_config host_config(void) {
    return (struct partition_config){.node_id = "one",
                                     .address = "one:7420",
                                     .cluster = "default",
                                     .standalone = true,
                                     .cluster_size = 1,
                                     .max_memory = 8 * MIB,
                                     .failure_timeout_us = SECOND_US,
                                     .script_timeout_us = MS_US,
                                     .save_interval_us = 3600 * SECOND_US,
                                     .random_seed = 1};
}

struct rig host_open(struct partition_config config) {
    struct rig rig = {.now = {.boot_us = 100 * SECOND_US, .wall_ms = 1700000000000}};
    struct front_config front = {.cluster = "default", .request_timeout_us = REQUEST_TIMEOUT_US};
    rig.partition = partition_open(&config, rig.now);
    rig.front = front_open(&front, rig.partition, rig.now);
    return rig;
}

void host_close(struct rig *rig) {
    bool still_serves = host_perform(rig, "EXISTS a\r\n");
    assert(still_serves);
    rig_close(rig);
}

void host_let_time_pass(struct client *client) {
    for (uint64_t span_ms = 20; span_ms <= 20000; span_ms *= 10) {
        if (client->needs.fate != CONNECTION_OPEN) return;
        client->rig->now.wall_ms += span_ms;
        client_wait(client, span_ms * MS_US);
    }
}

bool has_error_reply(const struct client *client) {
    struct slice replies = buffer_slice(&client->received);
    return replies.length == 0 || replies.bytes[0] == '-' ||
           memmem(replies.bytes, replies.length, "\r\n-", 3);
}

bool host_perform(struct rig *rig, const char *commands) {
    struct client client = client_open(rig);
    client_send(&client, slice_of(commands));
    if (client.received.length == 0) host_let_time_pass(&client);
    bool is_good = !has_error_reply(&client);
    client_close(&client);
    return is_good;
}

void append_command(struct buffer *output, const struct slice *words, size_t count) {
    buffer_printf(output, "*%zu\r\n", count);
    for (size_t i = 0; i < count; i++) {
        buffer_printf(output, "$%zu\r\n", words[i].length);
        buffer_append(output, words[i]);
        buffer_append(output, SLICE("\r\n"));
    }
}

bool take_words(char **text, struct buffer *words) {
    char *line = strsep(text, "\n");
    words->length = 0;
    return *text && inline_split(line, strlen(line), words);
}
