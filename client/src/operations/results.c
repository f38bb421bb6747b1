/* A node's results become zc_results. Each has one allocation at most: its items, then its bytes.
 */
#include "client/src/operations/translate.h"

#include <stdlib.h>

#include "client/src/operations/spares.h"
#include "proto/base/text.h"
#include "proto/client.pb-c.h"

enum { MAX_DEPTH = 64 };

struct extent {
    size_t items, bytes;
};

struct room {
    zc_result *items;
    char *bytes;
};

/* Takes one result, without its items. Its bytes stay borrowed from the reader. */
static zc_result take_head(struct columns_reader *reader) {
    static const zc_type types[] = {
        [WIRE__KIND__NIL] = ZC_NIL,     [WIRE__KIND__STATUS] = ZC_TEXT,
        [WIRE__KIND__ERROR] = ZC_ERROR, [WIRE__KIND__INTEGER] = ZC_INTEGER,
        [WIRE__KIND__BYTES] = ZC_BYTES, [WIRE__KIND__ARRAY] = ZC_ARRAY,
        [WIRE__KIND__MAP] = ZC_MAP,
    };
    uint64_t kind = columns_take_number(reader);
    if (kind >= COUNT_OF(types)) reader->broken = true;
    zc_result head = {.type = reader->broken ? ZC_NIL : types[kind]};

    if (head.type == ZC_TEXT || head.type == ZC_ERROR || head.type == ZC_BYTES) {
        struct slice bytes = columns_take_bytes(reader);
        head.bytes = (zc_bytes){bytes.length ? bytes.bytes : "", bytes.length};
        return head;
    }
    uint64_t number = columns_take_number(reader);
    if (head.type == ZC_INTEGER) head.integer = (int64_t)number;
    if (head.type == ZC_ARRAY || head.type == ZC_MAP) {
        if (number > reader->number_count) reader->broken = true;
        head.item_count = head.type == ZC_MAP ? 2 * number : number;
    }
    return head;
}

/* Takes the items of `head`, and adds up the memory that the whole result needs. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it
static void measure(const zc_result *head, struct columns_reader *reader, struct extent *extent,
                    unsigned depth) {
    if (depth > MAX_DEPTH) reader->broken = true;
    if (head->bytes.data) extent->bytes += head->bytes.length + 1;
    extent->items += head->item_count;
    for (size_t i = 0; i < head->item_count && !reader->broken; i++) {
        zc_result item = take_head(reader);
        measure(&item, reader, extent, depth + 1);
    }
}

/* Takes the items of `head` again, and moves the whole result into `room`. */
// NOLINTNEXTLINE(misc-no-recursion): measure has checked the depth
static void keep(zc_result *head, struct columns_reader *reader, struct room *room) {
    if (head->bytes.data) {
        head->bytes.data = memcpy(room->bytes, head->bytes.data, head->bytes.length);
        room->bytes[head->bytes.length] = '\0';
        if (head->type == ZC_ERROR) text_mask(room->bytes);
        room->bytes += head->bytes.length + 1;
    }
    if (head->type == ZC_ERROR) head->status = ZC_REFUSED;
    if (head->item_count == 0) return;

    zc_result *items = room->items;
    room->items += head->item_count;
    head->items = items;
    for (size_t i = 0; i < head->item_count; i++) {
        items[i] = take_head(reader);
        keep(&items[i], reader, room);
    }
}

static zc_status status_of_error(zc_bytes error) {
    struct slice text = {error.data, error.length};
    if (slice_starts_with(text, SLICE("MAYBEAPPLIED"))) return ZC_MAYBE_APPLIED;
    return slice_starts_with(text, SLICE("CLUSTERDOWN")) ? ZC_NOT_APPLIED : ZC_REFUSED;
}

static zc_status status_of(zc_kind kind, const zc_result *result) {
    if (result->type == ZC_ERROR) return status_of_error(result->bytes);
    switch (kind) {
    case ZC_GET:
    case ZC_GET_WITH_TTL:
    case ZC_GET_FIELD:
    case ZC_GET_PROCESSOR:
        return result->type == ZC_NIL ? ZC_NOT_FOUND : ZC_OK;
    case ZC_GET_FIELDS:
        return result->item_count == 0 ? ZC_NOT_FOUND : ZC_OK;
    case ZC_SET_IF_ABSENT:
    case ZC_SET_IF_PRESENT:
    case ZC_SET_IF_EQUAL:
        return result->type == ZC_NIL ? ZC_UNMET : ZC_OK;
    case ZC_DELETE:
    case ZC_DELETE_FIELD:
    case ZC_EXPIRE:
    case ZC_DROP_PROCESSOR:
        return result->integer == 0 ? ZC_NOT_FOUND : ZC_OK;
    case ZC_TTL:
        return result->integer == -2 ? ZC_NOT_FOUND : ZC_OK;
    default:
        return ZC_OK;
    }
}

/* A node answers a scan or a dump with [cursor, [item, ...]]. */
static bool flatten_page(zc_result *result) {
    const zc_result *parts = result->items;
    if (result->item_count != 2 || parts[0].type != ZC_BYTES || parts[1].type != ZC_ARRAY)
        return false;
    result->integer = (int64_t)strtoull(parts[0].bytes.data, NULL, 10);
    result->items = parts[1].items;
    result->item_count = parts[1].item_count;
    return true;
}

/* A node answers a lookup that hits with [value, ms left]. */
static zc_result take_lookup(struct columns_reader *reader) {
    zc_result head = take_head(reader);
    if (head.type == ZC_NIL || head.type == ZC_ERROR) return head;
    zc_result value = take_head(reader), left = take_head(reader);
    if (head.item_count != 2 || value.type != ZC_BYTES || left.type != ZC_INTEGER)
        reader->broken = true;
    value.integer = left.integer;
    return reader->broken ? (zc_result){0} : value;
}

bool translate_result(const zc_op *op, struct columns_reader *reader, zc_result *result) {
    *result = op->kind == ZC_GET_WITH_TTL ? take_lookup(reader) : take_head(reader);
    result->status = status_of(op->kind, result);
    if (result->type == ZC_TEXT && result->bytes.length == 2 &&
        memcmp(result->bytes.data, "OK", 2) == 0) {
        result->bytes.data = "OK"; /* so that a set allocates nothing */
        return true;
    }

    struct columns_reader items = *reader;
    struct extent extent = {0};
    measure(result, reader, &extent, 0);
    if (reader->broken) return false;
    /* A node doubts a whole command, even if this use of it only reads. */
    if (result->status == ZC_MAYBE_APPLIED && !translate_writes(op)) {
        *result = translate_failure(ZC_NOT_APPLIED, "not applied: the leader gave no answer");
        return true;
    }
    if (extent.items == 0 && extent.bytes == 0) return true;

    zc_result *memory = spares_take(extent.items * sizeof *memory + extent.bytes);
    if (!memory) {
        *result = translate_failure(translate_writes(op) ? ZC_MAYBE_APPLIED : ZC_NO_RESOURCES,
                                    "there is no memory for the result");
        return true;
    }
    zc_status status = result->status;
    keep(result, &items, &(struct room){memory, (char *)(memory + extent.items)});
    result->status = status;
    result->memory = memory;
    bool is_page = op->kind == ZC_SCAN || op->kind == ZC_DUMP;
    if (!is_page || status != ZC_OK || flatten_page(result)) return true;
    free(memory);
    return false;
}

bool translate_skip_result(struct columns_reader *reader) {
    zc_result head = take_head(reader);
    measure(&head, reader, &(struct extent){0}, 0);
    return !reader->broken;
}

zc_result translate_failure(zc_status status, const char *reason) {
    char *copy = strdup(reason);
    return (zc_result){.status = status,
                       .type = ZC_ERROR,
                       .bytes = zc_text(copy ? copy : zc_status_name(status)),
                       .memory = copy};
}

void zc_results_free(zc_result *results, size_t count) {
    for (size_t i = 0; results && i < count; i++) {
        spares_give(results[i].memory);
        results[i] = (zc_result){.status = results[i].status};
    }
}

/* NULL unless that item is an array of at least `length` parts. */
static const zc_result *parts_at(const zc_result *result, size_t index, size_t length) {
    if (!result || index >= result->item_count) return NULL;
    return result->items[index].item_count >= length ? result->items[index].items : NULL;
}

zc_hot_key zc_hot_key_at(const zc_result *hot_keys, size_t index) {
    const zc_result *parts = parts_at(hot_keys, index, 2);
    return parts ? (zc_hot_key){parts[0].bytes, (uint64_t)parts[1].integer} : (zc_hot_key){0};
}

zc_entry zc_entry_at(const zc_result *page, size_t index) {
    const zc_result *parts = parts_at(page, index, 4);
    if (!parts) return (zc_entry){0};
    return (zc_entry){parts[0].bytes, parts[1].bytes, (uint64_t)parts[2].integer,
                      (unsigned)parts[3].integer, parts[1].item_count ? &parts[1] : NULL};
}

zc_processed zc_processed_at(const zc_result *result, size_t index) {
    const zc_result *parts = parts_at(result, index, 2);
    return parts ? (zc_processed){parts[0].bytes, parts[1].bytes} : (zc_processed){0};
}

const char *zc_status_name(zc_status status) {
    static const char *const names[] = {
        [ZC_OK] = "ok",
        [ZC_NOT_FOUND] = "not found",
        [ZC_UNMET] = "condition not met",
        [ZC_INVALID] = "invalid argument",
        [ZC_REFUSED] = "refused",
        [ZC_DENIED] = "denied",
        [ZC_BUSY] = "busy",
        [ZC_NO_RESOURCES] = "out of resources",
        [ZC_NOT_APPLIED] = "not applied",
        [ZC_MAYBE_APPLIED] = "may have been applied",
        [ZC_LOAD_FAILED] = "load failed",
    };
    return (size_t)status < COUNT_OF(names) ? names[status] : "unknown status";
}
