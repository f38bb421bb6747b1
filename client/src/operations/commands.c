/* Operations become the words of Redis commands. */
#include "client/src/operations/translate.h"

#include <inttypes.h>
#include <stdio.h>

#include "client/src/operations/kinds.h"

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

static void add_number(struct wording *wording, uint64_t magnitude, bool negative) {
    char *digits = wording->digits[wording->count];
    int length =
        snprintf(digits, sizeof wording->digits[0], negative ? "-%" PRIu64 : "%" PRIu64, magnitude);
    add(wording, (zc_bytes){digits, (size_t)length});
}

static void add_amount(struct wording *wording, int64_t amount) {
    add_number(wording, amount < 0 ? -(uint64_t)amount : (uint64_t)amount, amount < 0);
}

static void add_set_arguments(struct wording *wording, const zc_op *op) {
    add(wording, op->value);
    if (op->kind == ZC_SET_IF_ABSENT) add(wording, WORD("NX"));
    if (op->kind == ZC_SET_IF_PRESENT) add(wording, WORD("XX"));
    if (op->kind == ZC_SET_IF_EQUAL) {
        add(wording, WORD("IFEQ"));
        add(wording, op->expected);
    }
    if (op->ttl_ms) {
        add(wording, WORD("PX"));
        add_number(wording, op->ttl_ms, false);
    }
}

static zc_bytes command_name(zc_kind kind) {
    switch (kind) {
    case ZC_GET:
        return WORD("GET");
    case ZC_GET_WITH_TTL:
        return WORD("ZC.LOOKUP");
    case ZC_DELETE:
        return WORD("DEL");
    case ZC_INCREMENT:
        return WORD("INCRBY");
    case ZC_EXPIRE:
        return WORD("PEXPIRE");
    case ZC_PERSIST:
        return WORD("PERSIST");
    case ZC_TTL:
        return WORD("PTTL");
    case ZC_SCAN:
        return WORD("ZC.SCAN");
    case ZC_STATISTICS:
        return WORD("INFO");
    case ZC_CLUSTER_STATUS:
        return WORD("ZC.STATUS");
    case ZC_LIST_CACHES:
        return WORD("ZC.CACHE");
    case ZC_HOT_KEYS:
    case ZC_HOT_KEYS_RESET:
        return WORD("ZC.HOTKEYS");
    case ZC_DUMP:
        return WORD("ZC.DUMP");
    case ZC_RESTORE:
    case ZC_RESTORE_HASH:
        return WORD("ZC.RESTORE");
    case ZC_GET_FIELD:
        return WORD("HGET");
    case ZC_GET_FIELDS:
        return WORD("HGETALL");
    case ZC_SET_FIELD:
    case ZC_SET_FIELDS:
        return WORD("HSET");
    case ZC_DELETE_FIELD:
        return WORD("HDEL");
    case ZC_INCREMENT_FIELD:
        return WORD("HINCRBY");
    case ZC_PUT_PROCESSOR:
    case ZC_GET_PROCESSOR:
    case ZC_DROP_PROCESSOR:
    case ZC_LIST_PROCESSORS:
        return WORD("ZC.PROCESSOR");
    case ZC_PROCESS:
    case ZC_PROCESS_KEYS:
    case ZC_PROCESS_WHERE:
        return WORD("ZC.PROCESS");
    case ZC_EVAL:
        return WORD("EVAL");
    case ZC_QUERY:
        return WORD("ZC.QUERY");
    case ZC_QUERY_MORE:
        return WORD("ZC.QUERY.MORE");
    case ZC_QUERY_STATS:
    case ZC_QUERY_RESET:
    case ZC_QUERY_THRESHOLD:
        return WORD("ZC.QUERYSTATS");
    default:
        return WORD("SET");
    }
}

static void add_restore_arguments(struct wording *wording, const zc_op *op) {
    add(wording, op->key);
    add(wording, has_value(op) ? op->value : WORD(""));
    add_number(wording, op->expires_unix_ms, false);
    add_number(wording, op->generation, false);
    if (has_pairs(op)) add(wording, WORD("FIELDS"));
}

static void add_hash_arguments(struct wording *wording, const zc_op *op) {
    add(wording, op->key);
    if (has_field(op)) add(wording, op->field);
    if (has_value(op)) add(wording, op->value);
    if (op->kind == ZC_INCREMENT_FIELD) add_amount(wording, op->amount);
}

static void add_cache_arguments(struct wording *wording, const zc_op *op) {
    if (op->kind == ZC_LIST_CACHES) {
        add(wording, WORD("LIST"));
        if (op->key.length) add(wording, op->key);
    } else if (asks_hot_keys(op)) {
        add_number(wording, (uint64_t)op->amount, false);
        if (op->kind == ZC_HOT_KEYS_RESET) add(wording, WORD("RESET"));
    } else if (op->kind == ZC_DUMP) {
        add_number(wording, (uint64_t)op->cursor, false);
        add(wording, WORD("GENERATION"));
        add_number(wording, op->generation, false);
    }
}

static void add_compute_arguments(struct wording *wording, const zc_op *op) {
    static const char *const keywords[] = {
        [ZC_PUT_PROCESSOR] = "PUT",
        [ZC_GET_PROCESSOR] = "GET",
        [ZC_DROP_PROCESSOR] = "DROP",
        [ZC_LIST_PROCESSORS] = "LIST",
        [ZC_PROCESS] = "KEY",
        [ZC_PROCESS_KEYS] = "KEYS",
        [ZC_PROCESS_WHERE] = "WHERE",
        [ZC_QUERY_RESET] = "RESET",
        [ZC_QUERY_THRESHOLD] = "THRESHOLD",
        [ZC_GET_WITH_TTL] = NULL,
    };
    if (has_arguments(op)) add(wording, op->value);
    if (keywords[op->kind]) add(wording, zc_text(keywords[op->kind]));
    if (has_key(op)) add(wording, op->key);
    if (op->kind == ZC_PUT_PROCESSOR) add(wording, op->value);
    if (op->kind == ZC_PROCESS_KEYS || op->kind == ZC_EVAL)
        add_number(wording, (uint64_t)op->amount, false);
    if (op->kind == ZC_QUERY_THRESHOLD) {
        char *time = wording->digits[wording->count];
        snprintf(time, sizeof wording->digits[0], "%" PRId64 "ms", op->amount);
        add(wording, zc_text(time));
    }
}

static void add_string_arguments(struct wording *wording, const zc_op *op) {
    uint64_t amount = (uint64_t)op->amount;
    if (op->kind == ZC_SCAN) add_number(wording, (uint64_t)op->cursor, false);
    add(wording, op->key);
    if (is_set(op)) add_set_arguments(wording, op);
    if (op->kind == ZC_INCREMENT) add_amount(wording, op->amount);
    if (op->kind == ZC_EXPIRE) add_number(wording, op->ttl_ms, false);
    if (op->kind == ZC_SCAN) add_number(wording, amount ? amount : DEFAULT_SCAN_AMOUNT, false);
}

static void put_into_words(const zc_op *op, struct wording *wording) {
    wording->count = 0;
    if (op->kind == ZC_COMMAND) return;
    add(wording, command_name(op->kind));
    if (op->kind <= ZC_SCAN)
        add_string_arguments(wording, op);
    else if (restores(op))
        add_restore_arguments(wording, op);
    else if (is_on_hash(op))
        add_hash_arguments(wording, op);
    else if (op->kind > ZC_RESTORE)
        add_compute_arguments(wording, op);
    else
        add_cache_arguments(wording, op);
}

static struct slice word_at(const zc_op *op, const struct wording *wording, size_t index) {
    zc_bytes word =
        index < wording->count ? wording->own_words[index] : op->words[index - wording->count];
    return (struct slice){word.data, word.length};
}

bool translate_command(const zc_op *op, struct columns *commands, size_t room) {
    struct wording wording;
    put_into_words(op, &wording);

    size_t count = wording.count + (has_words(op) ? op->word_count : 0);
    size_t number_bytes = (count + 1) * sizeof(uint64_t), word_bytes = 0;
    for (size_t i = 0; i < count; i++) word_bytes += word_at(op, &wording, i).length;
    if (number_bytes + word_bytes > room || !buffer_try_reserve(&commands->numbers, number_bytes) ||
        !buffer_try_reserve(&commands->bytes, word_bytes))
        return false;

    columns_put_number(commands, count);
    for (size_t i = 0; i < count; i++) columns_put_bytes(commands, word_at(op, &wording, i));
    return true;
}
