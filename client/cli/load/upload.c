#include "client/cli/load/upload.h"

#include <inttypes.h>
#include <stdio.h>

#include "proto/base/bounds.h"
#include "proto/base/text.h"

/* Of a hash, in one command. */
enum { MAX_PART_WORDS = MAX_COMMAND_ARGS / 2 };

static void note_failure(struct upload *upload, uint64_t line, const char *cause) {
    if (upload->failed_line) return;
    upload->failed_line = line;
    text_escape(slice_of(cause), upload->cause, sizeof upload->cause);
}

/* Runs on the library's thread. Ours reads what it writes only after zc_wait. */
static void count_results(void *context, const zc_result *results, size_t count) {
    struct upload *upload = context;
    for (size_t i = 0; i < count; i++) {
        const zc_result *result = &results[i];
        if (result->status != ZC_OK) {
            upload->in_doubt += result->status == ZC_MAYBE_APPLIED;
            note_failure(upload, upload->sent_lines[i], result->bytes.data);
        } else if (result->type == ZC_INTEGER && result->integer == 0) {
            upload->expired++;
        } else {
            upload->stored++;
        }
    }
}

static bool send_batch(struct upload *upload) {
    zc_wait(upload->client);
    size_t count = upload->count;
    upload->count = 0;
    if (upload->failed_line || count == 0) return !upload->failed_line;

    const char *at = upload->bytes.bytes;
    zc_bytes *word = (zc_bytes *)upload->words.bytes;
    for (zc_op *op = upload->ops; op < upload->ops + count; op++) {
        op->key.data = at;
        op->value.data = at + op->key.length;
        at += op->key.length + op->value.length;
        op->words = word;
        for (size_t i = 0; i < op->word_count; i++, word++) {
            word->data = at;
            at += word->length;
        }
    }
    memcpy(upload->sent_lines, upload->lines, count * sizeof *upload->lines);
    bool sent = zc_submit(upload->client, upload->ops, count, count_results, upload) == ZC_OK;
    if (!sent) note_failure(upload, upload->lines[0], zc_error());
    upload->bytes.length = upload->words.length = 0;
    return sent;
}

/* If the hash expired between two parts, the later ones have made another, which this removes. */
static zc_status expire_again(zc_client *client, const zc_op *restore) {
    char time[24];
    snprintf(time, sizeof time, "%" PRIu64, restore->expires_unix_ms);
    const zc_bytes words[] = {zc_text("PEXPIREAT"), restore->key, zc_text(time)};
    return zc_command(client, words, COUNT_OF(words), NULL);
}

static bool upload_in_parts(struct upload *upload, const zc_op *restore, uint64_t line) {
    send_batch(upload);
    zc_wait(upload->client);
    if (upload->failed_line) return false;

    zc_op part = *restore;
    part.word_count = MAX_PART_WORDS;
    zc_result first;
    zc_status status = zc_run(upload->client, &part, &first);
    bool is_stored = first.integer;
    zc_results_free(&first, 1);
    for (size_t sent = MAX_PART_WORDS; is_stored && status == ZC_OK && sent < restore->word_count;
         sent += part.word_count) {
        part = (zc_op){ZC_SET_FIELDS, restore->key, .words = restore->words + sent,
                       .word_count = MIN(restore->word_count - sent, MAX_PART_WORDS)};
        status = zc_run(upload->client, &part, NULL);
    }
    if (is_stored && status == ZC_OK && restore->expires_unix_ms)
        status = expire_again(upload->client, restore);

    if (status != ZC_OK) {
        upload->in_doubt += is_stored || status == ZC_MAYBE_APPLIED;
        note_failure(upload, line, zc_error());
        return false;
    }
    upload->stored += is_stored;
    upload->expired += !is_stored;
    return true;
}

bool upload_add(struct upload *upload, const zc_op *op, uint64_t line) {
    if (op->word_count > MAX_PART_WORDS) return upload_in_parts(upload, op, line);
    buffer_reserve(&upload->bytes, op->key.length + op->value.length);
    buffer_append(&upload->bytes, (struct slice){op->key.data, op->key.length});
    buffer_append(&upload->bytes, (struct slice){op->value.data, op->value.length});
    for (size_t i = 0; i < op->word_count; i++) {
        buffer_append(&upload->bytes, (struct slice){op->words[i].data, op->words[i].length});
        *(zc_bytes *)buffer_extend(&upload->words, sizeof(zc_bytes)) = op->words[i];
    }
    upload->lines[upload->count] = line;
    upload->ops[upload->count++] = *op;
    return (upload->count < UPLOAD_BATCH && upload->bytes.length < MIB) || send_batch(upload);
}

void upload_finish(struct upload *upload) {
    send_batch(upload);
    zc_wait(upload->client);
    buffer_free(&upload->bytes);
    buffer_free(&upload->words);
}
