/* CONFIG GET and SET. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "server/front/handlers.h"
#include "server/front/info.h"
#include "server/ops/arguments.h"
#include "server/ops/decimal.h"
#include "server/ops/glob.h"

static bool matches_any(const char *name, const struct slice *patterns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char lowered[128];
        size_t length = patterns[i].length;
        if (length > sizeof lowered) continue;
        for (size_t k = 0; k < length; k++)
            lowered[k] = (char)tolower((unsigned char)patterns[i].bytes[k]);
        if (glob_match((struct slice){lowered, length}, slice_of(name)).verdict == GLOB_MATCHES)
            return true;
    }
    return false;
}

void local_config_get(struct context *context) {
    const struct front *front = context->connection->front;
    struct reply *reply = context->reply;
    const struct setting {
        const char *name, *text; /* no text for a number */
        uint64_t number;
    } settings[] = {
        {"appendonly", .text = "no"},
        {"cluster-enabled", .text = "no"},
        {"databases", .number = NUMBERED_CACHES},
        {"hash-max-listpack-entries", .number = (uint64_t)front->encodings[0]},
        {"hash-max-ziplist-entries", .number = (uint64_t)front->encodings[0]},
        {"hash-max-listpack-value", .number = (uint64_t)front->encodings[1]},
        {"hash-max-ziplist-value", .number = (uint64_t)front->encodings[1]},
        {"list-max-listpack-size", .number = (uint64_t)front->encodings[2]},
        {"list-max-ziplist-size", .number = (uint64_t)front->encodings[2]},
        {"maxclients", .number = front->config.max_clients},
        {"maxmemory", .number = front->config.max_memory},
        {"maxmemory-policy", .text = EVICTION_POLICY},
        {"port", .number = front->config.port},
        {"proto-max-bulk-len", .number = MAX_VALUE_BYTES},
        {"save", .text = ""},
        {"timeout", .number = 0},
    };
    const struct setting *matches[COUNT_OF(settings)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (matches_any(settings[i].name, context->args, context->arg_count))
            matches[count++] = &settings[i];

    reply_map(reply, count);
    for (size_t i = 0; i < count; i++) {
        char digits[MAX_DECIMAL_BYTES + 1];
        snprintf(digits, sizeof digits, "%" PRId64, (int64_t)matches[i]->number);
        reply_bytes(reply, slice_of(matches[i]->name));
        reply_bytes(reply, slice_of(matches[i]->text ? matches[i]->text : digits));
    }
}

void local_config_set(struct context *context) {
    static const char *const encodings[] = {"hash-max-listpack-entries", "hash-max-ziplist-entries",
                                            "hash-max-listpack-value",   "hash-max-ziplist-value",
                                            "list-max-listpack-size",    "list-max-ziplist-size"};
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        if (!slice_is_word(context->args[0], encodings[i])) continue;
        if (decimal_parse(context->args[1], &context->connection->front->encodings[i / 2]))
            reply_ok(context->reply);
        else
            reply_error(context->reply,
                        "ERR CONFIG SET failed (possibly related to argument '%s') - argument "
                        "couldn't be parsed into an integer",
                        encodings[i]);
        return;
    }
    reply_error(context->reply, "ERR Unknown option or number of arguments for CONFIG SET - '%.*s'",
                QUOTED(context->args[0]));
}
