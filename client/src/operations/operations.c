/* Checks, classifies and copies operations. */
#include "client/src/operations/translate.h"

#include "client/src/operations/kinds.h"
#include "client/src/operations/statement.h"
#include "proto/base/bounds.h"

/* Far enough from overflow that a node can add the time of day. */
#define MAX_TTL_MS ((uint64_t)1 << 62)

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
    if (kind_has(op, WORDS_ARE_PAIRS) && (op->word_count == 0 || op->word_count % 2))
        return "the words must be one or more pairs of a field and its value";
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
    if ((unsigned)op->kind >= KIND_COUNT) return "an operation's kind is no zc_kind";
    const char *fault = kind_has(op, USES_WORDS) ? check_words(op) : NULL;
    if (!fault && kind_has(op, USES_VALUE)) fault = check_value(op->value);
    if (!fault && kind_has(op, USES_FIELD)) fault = check_value(op->field);
    if (fault) return fault;
    if (op->kind == ZC_QUERY_THRESHOLD && op->amount < 0) return "the threshold is negative";
    if (asks_hot_keys(op) && op->amount <= 0) return "hot keys need an amount above 0";
    if ((op->kind == ZC_DUMP || kind_of(op)->form == FORM_RESTORE) && op->generation > 2)
        return "a generation is 0, 1 or 2";
    if (!kind_has(op, USES_KEY)) return NULL;

    fault = check_key(op->key);
    if (fault) return fault;
    if (op->kind == ZC_SCAN && op->amount < 0) return "a scan's amount is negative";
    if (op->kind == ZC_EXPIRE && op->ttl_ms == 0)
        return "ZC_EXPIRE needs a ttl_ms above 0; ZC_PERSIST removes a TTL";
    if ((kind_of(op)->form == FORM_SET || op->kind == ZC_EXPIRE) && op->ttl_ms > MAX_TTL_MS)
        return "ttl_ms is too large; was it negative?";
    return op->kind == ZC_SET_IF_EQUAL ? check_value(op->expected) : NULL;
}

bool translate_writes(const zc_op *op) {
    if (op->kind == ZC_QUERY)
        return !statement_only_reads((struct slice){op->value.data, op->value.length});
    return !kind_has(op, ONLY_READS);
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
    return loads || kind_has(op, ON_ONE_ENTRY);
}

/* A caller may leave anything in the fields that an operation does not read. */
static zc_op without_unused_fields(zc_op op) {
    if (!kind_has(&op, USES_KEY)) op.key.length = 0;
    if (!kind_has(&op, USES_VALUE)) op.value.length = 0;
    if (op.kind != ZC_SET_IF_EQUAL) op.expected.length = 0;
    if (!kind_has(&op, USES_FIELD)) op.field.length = 0;
    if (!kind_has(&op, USES_WORDS)) op.word_count = 0;
    return op;
}

size_t translate_copy_size(const zc_op *ops, size_t count) {
    size_t size = count * sizeof *ops;
    for (size_t i = 0; i < count; i++) {
        zc_op op = without_unused_fields(ops[i]);
        size += op.key.length + op.value.length + op.expected.length + op.field.length;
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
        copy->field = copy_bytes(copy->field, &room);
        copy->words = words;
        for (size_t j = 0; j < copy->word_count; j++) *words++ = copy_bytes(ops[i].words[j], &room);
    }
    return copies;
}
