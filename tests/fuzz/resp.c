/* A Redis client's bytes. The first byte of an input is how many of the rest come in each read. */
#include <stdlib.h>

#include "tests/fuzz/dialogues.h"
#include "tests/fuzz/host.h"

static bool run(struct slice input) {
    if (input.length == 0) return false;
    size_t read_bytes = input.bytes[0] ? (uint8_t)input.bytes[0] : input.length;
    struct rig rig = host_open(host_config());
    struct client client = client_open(&rig);
    for (size_t at = 1; at < input.length; at += read_bytes)
        client_send(&client, (struct slice){input.bytes + at, MIN(read_bytes, input.length - at)});
    host_let_time_pass(&client);
    bool is_good = !has_error_reply(&client);
    client_close(&client);
    host_close(&rig);
    return is_good;
}

/* Inline, where a mutation can change a word's length, and then as arrays, in small reads. */
static void sow_dialogue(seed_taker *take, const char *dialogue) {
    struct buffer seed = {0}, words = {0};
    buffer_printf(&seed, "%c%s", 0, dialogue);
    take(buffer_slice(&seed));

    seed.length = 0;
    buffer_printf(&seed, "%c", 23);
    char *text = strdup(dialogue);
    for (char *rest = text; take_words(&rest, &words);)
        append_command(&seed, (struct slice *)words.bytes, words.length / sizeof(struct slice));
    take(buffer_slice(&seed));
    free(text);
    buffer_free(&words);
    buffer_free(&seed);
}

static void sow(seed_taker *take) {
    for (size_t i = 0; i < COUNT_OF(dialogues); i++) sow_dialogue(take, dialogues[i]);
    for (size_t i = 0; i < COUNT_OF(resp_dialogues); i++) sow_dialogue(take, resp_dialogues[i]);
}

const struct target resp_target = {"resp", run, sow};
