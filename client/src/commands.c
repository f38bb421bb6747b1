/* Operations become the words of Redis commands. */
#include "client/src/translate.h"

#include <inttypes.h>
#include <stdio.h>

#include "client/src/statement.h"
#include "proto/base/bounds.h"

enum { DEFAULT_SCAN_AMOUNT = 1000 };

/* Far enough from overflow that a node can add the time of day. */
#define MAX_TTL_MS ((uint64_t)1 << 62)

/* The words that come before an operation's own `words`. */
struct wording {
    size_t count;
    zc_bytes own_words[7];
    char digits[7][24];
};

#define WORD(literal) ((zc_bytes){literal, sizeof(literal) - 1})

static bool is_set(const zc_op *op) {
    return op->kind >= ZC_SET && op->kind <= ZC_SET_IF_EQUAL;
}

static bool has_arguments(const zc_op *op) {
    return op->kind >= ZC_PROCESS && op->kind <= ZC_QUERY;
}

static bool has_words(const zc_op *op) {
    return op->kind == ZC_COMMAND || has_arguments(op);
}

static bool has_value(const zc_op *op) {
    return is_set(op) || op->kind == ZC_RESTORE || op->kind == ZC_PUT_PROCESSOR ||
           has_arguments(op);
}

static bool has_key(const zc_op *op) {
    return op->kind <= ZC_SCAN || op->kind == ZC_LIST_CACHES ||
           (op->kind >= ZC_RESTORE && op->kind <= ZC_DROP_PROCESSOR) || op->kind == ZC_PROCESS ||
           op->kind == ZC_PROCESS_WHERE || op->kind == ZC_QUERY_MORE || op->kind == ZC_GET_WITH_TTL;
}

static bool asks_hot_keys(const zc_op *op) {
    return op->kind == ZC_HOT_KEYS || op->kind == ZC_HOT_KEYS_RESET;
}

static bool dangles(zc_bytes bytes) {
    return bytes.length && !bytes.data;
}

static const char *check_key(zc_bytes key) {
    if (dangles(key)) return "a key has a length, but its data is NULL";
    return key.length > MAX_KEY_BYTES ? "a key is longer than the limit of 64 KiB" : NULL;
}

static const char *check_value(zc_bytes value) {
    if (dangles(value)) return "a value has a length, but its data is NULL";
    return value.length > MAX_VALUE_BYTES ? "a value is longer than the limit of 64 MiB" : NULL;
}

static const char *check_words(const zc_op *op) {
    if (op->kind == ZC_COMMAND && (!op->words || op->word_count == 0))
        return "a command needs at least one word";
    if (op->word_count && !op->words) return "the words have a count, but are NULL";
    if ((op->kind == ZC_PROCESS_KEYS || op->kind == ZC_EVAL) &&
        (uint64_t)op->amount > op->word_count)
        return "the amount of keys is negative, or more than there are words";
    if (op->word_count > MAX_COMMAND_ARGS) return "a command has more than 1,048,576 words";
    size_t total = 0;
    for (size_t i = 0; i < op->word_count; i++) {
        const char *fault = check_value(op->words[i]);
        if (fault) return fault;
        total += op->words[i].length;
        if (total > MAX_COMMAND_BYTES) return "a command is longer than the limit of 129 MiB";
    }
    return NULL;
}

const char *translate_check(const zc_op *op) {
    if (op->kind == ZC_GET) return check_key(op->key); /* a near hit has no time for the rest */
    if ((unsigned)op->kind > ZC_GET_WITH_TTL) return "an operation's kind is no zc_kind";
    const char *fault = has_words(op) ? check_words(op) : NULL;
    if (!fault && has_value(op)) fault = check_value(op->value);
    if (fault) return fault;
    if (op->kind == ZC_QUERY_THRESHOLD && op->amount < 0) return "the threshold is negative";
    if (asks_hot_keys(op) && op->amount <= 0) return "hot keys need an amount above 0";
    if ((op->kind == ZC_DUMP || op->kind == ZC_RESTORE) && op->generation > 2)
        return "a generation is 0, 1 or 2";
    if (!has_key(op)) return NULL;

    fault = check_key(op->key);
    if (fault) return fault;
    if (op->kind == ZC_SCAN && op->amount < 0) return "a scan's amount is negative";
    if (op->kind == ZC_EXPIRE && op->ttl_ms == 0)
        return "ZC_EXPIRE needs a ttl_ms above 0; ZC_PERSIST removes a TTL";
    if ((is_set(op) || op->kind == ZC_EXPIRE) && op->ttl_ms > MAX_TTL_MS)
        return "ttl_ms is too large; was it negative?";
    return op->kind == ZC_SET_IF_EQUAL ? check_value(op->expected) : NULL;
}

bool translate_writes(const zc_op *op) {
    switch (op->kind) {
    case ZC_GET:
    case ZC_GET_WITH_TTL:
    case ZC_TTL:
    case ZC_SCAN:
    case ZC_STATISTICS:
    case ZC_CLUSTER_STATUS:
    case ZC_LIST_CACHES:
    case ZC_HOT_KEYS:
    case ZC_DUMP:
    case ZC_GET_PROCESSOR:
    case ZC_LIST_PROCESSORS:
    case ZC_QUERY_MORE:
    case ZC_QUERY_STATS:
        return false;
    case ZC_QUERY:
        return !statement_only_reads((struct slice){op->value.data, op->value.length});
    default:
        return true;
    }
}

static bool is_step_of_load(const zc_op *op) {
    if (op->kind != ZC_COMMAND || op->word_count < 2) return false;
    struct slice name = {op->words[0].data, op->words[0].length};
    return slice_is_word(name, "ZC.FETCH") || slice_is_word(name, "ZC.FILL") ||
           slice_is_word(name, "ZC.ABANDON");
}

bool translate_sole_key(const zc_op *op, struct slice *key) {
    bool loads = is_step_of_load(op);
    zc_bytes bytes = loads ? op->words[1] : op->key;
    *key = (struct slice){bytes.data, bytes.length};
    return loads || op->kind <= ZC_TTL || op->kind == ZC_RESTORE;
}

/* A caller may leave anything in the fields that an operation does not read. */
static zc_op without_unused_fields(zc_op op) {
    if (!has_key(&op)) op.key.length = 0;
    if (!has_value(&op)) op.value.length = 0;
    if (op.kind != ZC_SET_IF_EQUAL) op.expected.length = 0;
    if (!has_words(&op)) op.word_count = 0;
    return op;
}

size_t translate_copy_size(const zc_op *ops, size_t count) {
    size_t size = count * sizeof *ops;
    for (size_t i = 0; i < count; i++) {
        zc_op op = without_unused_fields(ops[i]);
        size += op.key.length + op.value.length + op.expected.length;
        for (size_t j = 0; j < op.word_count; j++) size += sizeof *op.words + op.words[j].length;
    }
    return size;
}

static zc_bytes copy_bytes(zc_bytes bytes, char **room) {
    zc_bytes copy = {*room, bytes.length};
    if (bytes.length) *room = mempcpy(*room, bytes.data, bytes.length);
    return copy;
}

/* The block holds the operations, then their lists of words, then all the bytes. */
const zc_op *translate_copy(const zc_op *ops, size_t count, void *block) {
    zc_op *copies = block;
    zc_bytes *words = (zc_bytes *)(copies + count);
    char *room = (char *)words;
    for (size_t i = 0; i < count; i++) {
        copies[i] = without_unused_fields(ops[i]);
        room += copies[i].word_count * sizeof *words;
    }
    for (size_t i = 0; i < count; i++) {
        zc_op *copy = &copies[i];
        copy->key = copy_bytes(copy->key, &room);
        copy->value = copy_bytes(copy->value, &room);
        copy->expected = copy_bytes(copy->expected, &room);
        copy->words = words;
        for (size_t j = 0; j < copy->word_count; j++) *words++ = copy_bytes(ops[i].words[j], &room);
    }
    return copies;
}

static void add(struct wording *wording, zc_bytes word) {
    wording->own_words[wording->count++] = word;
}

static void add_number(struct wording *wording, uint64_t magnitude, bool negative) {
    char *digits = wording->digits[wording->count];
    int length =
        snprintf(digits, sizeof wording->digits[0], negative ? "-%" PRIu64 : "%" PRIu64, magnitude);
    add(wording, (zc_bytes){digits, (size_t)length});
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
        return WORD("ZC.RESTORE");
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
    } else if (op->kind == ZC_RESTORE) {
        add(wording, op->key);
        add(wording, op->value);
        add_number(wording, op->expires_unix_ms, false);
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

static void put_into_words(const zc_op *op, struct wording *wording) {
    wording->count = 0;
    if (op->kind == ZC_COMMAND) return;
    add(wording, command_name(op->kind));
    if (op->kind > ZC_RESTORE) {
        add_compute_arguments(wording, op);
        return;
    }
    if (op->kind > ZC_SCAN) {
        add_cache_arguments(wording, op);
        return;
    }

    uint64_t amount = (uint64_t)op->amount;
    if (op->kind == ZC_SCAN) add_number(wording, (uint64_t)op->cursor, false);
    add(wording, op->key);
    if (is_set(op)) add_set_arguments(wording, op);
    if (op->kind == ZC_INCREMENT)
        add_number(wording, op->amount < 0 ? -amount : amount, op->amount < 0);
    if (op->kind == ZC_EXPIRE) add_number(wording, op->ttl_ms, false);
    if (op->kind == ZC_SCAN) add_number(wording, amount ? amount : DEFAULT_SCAN_AMOUNT, false);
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
