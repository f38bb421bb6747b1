/* APPEND and SETRANGE. A string keeps its expiry time as it changes. */
#include "proto/base/bounds.h"
#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"
#include "server/ops/keeping/lifetime.h"
#include "server/ops/keeping/room.h"

/* Up to this length a string is put whole, so that its event has its value. */
#define MAX_REWRITTEN_BYTES KIB

/* These two are false if the handler must return, as for room_admit. */
static bool rewrite(struct execution *run, const struct effect *range) {
    struct buffer *room = &run->turn.dataset->spare_value;
    if (range->entry) buffer_append(room, entry_value(range->entry));
    size_t added = range->length - room->length;
    memset(buffer_extend(room, added), 0, added);
    if (range->value.length)
        memcpy(room->bytes + range->offset, range->value.bytes, range->value.length);
    bool is_done = put_changed_string(run, range->entry, buffer_slice(room));
    buffer_clear(room);
    return is_done;
}

static bool edit(struct execution *run, struct effect *range) {
    if (!room_admit_one(run, range->entry, range->length, entry_expires_wall_ms(range->entry)))
        return false;
    run->turn.work += (range->length - entry_value(range->entry).length) / BYTES_PER_WORK;
    edit_entry(run, range);
    return true;
}

static size_t length_of(const struct entry *entry) {
    return entry ? entry_value(entry).length : 0;
}

static void write_range(struct execution *run, struct entry *old, size_t offset,
                        struct slice bytes) {
    struct effect range = {.kind = EFFECT_SET_RANGE,
                           .entry = old,
                           .value = bytes,
                           .offset = offset,
                           .length = MAX(length_of(old), offset + bytes.length)};
    if (range.length > MAX_VALUE_BYTES) {
        reply_error(run->reply, "ERR string exceeds maximum allowed size (%zu MiB)",
                    MAX_VALUE_BYTES / MIB);
    } else if (old && range.length > MAX_REWRITTEN_BYTES ? edit(run, &range)
                                                         : rewrite(run, &range)) {
        reply_integer(run->reply, (int64_t)range.length);
        room_settle(run);
    }
}

void run_append(struct execution *run) {
    struct entry *old = find_entry(run, &run->keys[0]);
    if (accept_string(run, old)) write_range(run, old, length_of(old), run->args[2]);
}

void run_setrange(struct execution *run) {
    int64_t offset;
    if (!parse_integer(run, run->args[2], &offset)) return;
    if (offset < 0) {
        reply_error(run->reply, "ERR offset is out of range");
        return;
    }
    struct entry *old = find_entry(run, &run->keys[0]);
    if (!accept_string(run, old)) return;
    if (run->args[3].length == 0)
        reply_integer(run->reply, (int64_t)length_of(old));
    else
        write_range(run, old, (size_t)offset, run->args[3]);
}
