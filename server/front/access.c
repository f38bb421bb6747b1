#include "server/front/access.h"

#include <nettle/memops.h>
#include <nettle/sha2.h>

#include "server/ops/arguments.h"
#include "server/ops/table.h"

/* These write no data, and yet act on other clients or on the cluster. */
static const struct meddler {
    const char *name, *subcommand;
} meddlers[] = {
    {"client", "kill"},   {"config", "set"},  {"config", "resetstat"},
    {"slowlog", "reset"}, {"zc.reset", NULL}, {"zc.fetch", NULL}, /* others wait for its lease */
};

static void digest(struct slice text, uint8_t sum[SHA256_DIGEST_SIZE]) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    sha256_update(&hash, text.length, (const uint8_t *)text.bytes);
    sha256_digest(&hash, SHA256_DIGEST_SIZE, sum);
}

/* Comparing digests hides the password's length as well as its bytes. */
static bool is_digest_of(const uint8_t guessed[SHA256_DIGEST_SIZE], const char *password) {
    uint8_t expected[SHA256_DIGEST_SIZE];
    if (!password) return false;
    digest(slice_of(password), expected);
    return memeql_sec(guessed, expected, sizeof expected);
}

enum access access_for_password(const struct front_config *config, struct slice guess) {
    if (!config->password) return ACCESS_FULL;
    if (guess.length > MAX_PASSWORD_BYTES) return ACCESS_NONE;
    uint8_t guessed[SHA256_DIGEST_SIZE];
    digest(guess, guessed);
    bool is_full = is_digest_of(guessed, config->password);
    bool is_read_only = is_digest_of(guessed, config->readonly_password);
    return is_full ? ACCESS_FULL : is_read_only ? ACCESS_READ_ONLY : ACCESS_NONE;
}

bool access_lets_reader(const struct request *request) {
    for (const struct meddler *row = meddlers; row < meddlers + COUNT_OF(meddlers); row++)
        if (request_is(request, row->name, row->subcommand)) return false;
    return !request_writes(request);
}

void access_refuse_reader(const struct request *request, struct reply *reply) {
    reply_error(reply, "NOPERM this '%.*s' command needs the full password, not the read-only one",
                QUOTED(request->args[0]));
}
