/* Operations become the words of Redis commands. */
#include "client/src/operations/translate.h"

#include <inttypes.h>
#include <stdio.h>

#include "client/src/operations/kinds.h"
#include "proto/base/decimal.h"

enum { DEFAULT_SCAN_AMOUNT = 1000 };

/* The words that come before an operation's own `words`. */
struct wording {
    size_t count;
    zc_bytes own_words[7];
    char digits[7][24];
};

#define WORD(literal) ((zc_bytes){literal, sizeof(literal) - 1})

static void add(struct wording *wording, zc_bytes word) {
    wording->own_words[wording->count++] = word;
}

static void add_number(struct wording *wording, uint64_t number) {
    char *digits = wording->digits[wording->count];
    add(wording, (zc_bytes){digits, (size_t)(decimal_write_unsigned(digits, number) - digits)});
}

static void add_amount(struct wording *wording, int64_t amount) {
    char *digits = wording->digits[wording->count];
    add(wording, (zc_bytes){digits, (size_t)(decimal_write(digits, amount) - digits)});
}

static void add_keyword(struct wording *wording, const zc_op *op) {
    if (kind_of(op)->keyword) add(wording, zc_text(kind_of(op)->keyword));
}

static void add_set_arguments(struct wording *wording, const zc_op *op) {
    add(wording, op->key);
    add(wording, op->value);
    add_keyword(wording, op);
    if (op->kind == ZC_SET_IF_EQUAL) add(wording, op->expected);
    if (op->ttl_ms) {
        add(wording, WORD("PX"));
        add_number(wording, op->ttl_ms);
    }
}

static void add_restore_arguments(struct wording *wording, const zc_op *op) {
    add(wording, op->key);
    add(wording, kind_has(op, USES_VALUE) ? op->value : WORD(""));
    add_number(wording, op->expires_unix_ms);
    add_number(wording, op->generation);
    add_keyword(wording, op);
}

static void add_hash_arguments(struct wording *wording, const zc_op *op) {
    add(wording, op->key);
    if (kind_has(op, USES_FIELD)) add(wording, op->field);
    if (kind_has(op, USES_VALUE)) add(wording, op->value);
    if (op->kind == ZC_INCREMENT_FIELD) add_amount(wording, op->amount);
}

static void add_cache_arguments(struct wording *wording, const zc_op *op) {
    if (op->kind == ZC_LIST_CACHES) {
        add_keyword(wording, op);
        if (op->key.length) add(wording, op->key);
    } else if (asks_hot_keys(op)) {
        add_number(wording, (uint64_t)op->amount);
        add_keyword(wording, op);
    } else if (op->kind == ZC_DUMP) {
        add_number(wording, (uint64_t)op->cursor);
        add_keyword(wording, op);
        add_number(wording, op->generation);
    }
}

static void add_compute_arguments(struct wording *wording, const zc_op *op) {
    if (kind_has(op, USES_WORDS)) add(wording, op->value);
    add_keyword(wording, op);
    if (kind_has(op, USES_KEY)) add(wording, op->key);
    if (op->kind == ZC_PUT_PROCESSOR) add(wording, op->value);
    if (op->kind == ZC_PROCESS_KEYS || op->kind == ZC_EVAL)
        add_number(wording, (uint64_t)op->amount);
    if (op->kind == ZC_QUERY_THRESHOLD) {
        char *time = wording->digits[wording->count];
        snprintf(time, sizeof wording->digits[0], "%" PRId64 "ms", op->amount);
        add(wording, zc_text(time));
    }
}

static void add_string_arguments(struct wording *wording, const zc_op *op) {
    uint64_t amount = (uint64_t)op->amount;
    if (op->kind == ZC_SCAN) add_number(wording, (uint64_t)op->cursor);
    add(wording, op->key);
    if (op->kind == ZC_INCREMENT) add_amount(wording, op->amount);
    if (op->kind == ZC_EXPIRE) add_number(wording, op->ttl_ms);
    if (op->kind == ZC_SCAN) add_number(wording, amount ? amount : DEFAULT_SCAN_AMOUNT);
}

static void put_into_words(const zc_op *op, struct wording *wording) {
    wording->count = 0;
    if (op->kind != ZC_COMMAND) add(wording, kind_of(op)->command);
    switch (kind_of(op)->form) {
    case FORM_RAW:
        break;
    case FORM_STRING:
        add_string_arguments(wording, op);
        break;
    case FORM_SET:
        add_set_arguments(wording, op);
        break;
    case FORM_HASH:
        add_hash_arguments(wording, op);
        break;
    case FORM_RESTORE:
        add_restore_arguments(wording, op);
        break;
    case FORM_CACHE:
        add_cache_arguments(wording, op);
        break;
    case FORM_COMPUTE:
        add_compute_arguments(wording, op);
        break;
    }
}

static struct slice word_at(const zc_op *op, const struct wording *wording, size_t index) {
    zc_bytes word =
        index < wording->count ? wording->own_words[index] : op->words[index - wording->count];
    return (struct slice){word.data, word.length};
}

bool translate_command(const zc_op *op, struct columns *commands, size_t room) {
    struct wording wording;
    put_into_words(op, &wording);

    size_t count = wording.count + (kind_has(op, USES_WORDS) ? op->word_count : 0);
    size_t number_bytes = (count + 1) * sizeof(uint64_t), word_bytes = 0;
    for (size_t i = 0; i < count; i++) word_bytes += word_at(op, &wording, i).length;
    if (number_bytes + word_bytes > room || !buffer_try_reserve(&commands->numbers, number_bytes) ||
        !buffer_try_reserve(&commands->bytes, word_bytes))
        return false;

    columns_put_number(commands, count);
    for (size_t i = 0; i < count; i++) columns_put_bytes(commands, word_at(op, &wording, i));
    return true;
}
