#include "server/front/access.h"

#include <nettle/memops.h>

#include "server/front/connection.h"
#include "server/ops/arguments.h"

static void digest(struct slice text, uint8_t sum[SHA256_DIGEST_SIZE]) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    sha256_update(&hash, text.length, (const uint8_t *)text.bytes);
    sha256_digest(&hash, SHA256_DIGEST_SIZE, sum);
}

static struct password_digest digest_of(const char *password) {
    struct password_digest kept = {.is_set = password != NULL};
    if (password) digest(slice_of(password), kept.sum);
    return kept;
}

struct passwords passwords_of(const struct front_config *config) {
    return (struct passwords){digest_of(config->password), digest_of(config->readonly_password)};
}

static bool matches(const struct password_digest *kept, const uint8_t guessed[SHA256_DIGEST_SIZE]) {
    return kept->is_set && memeql_sec(guessed, kept->sum, SHA256_DIGEST_SIZE);
}

enum access access_for_password(const struct front *front, struct slice guess) {
    const struct passwords *passwords = &front->passwords;
    if (!passwords->full.is_set) return ACCESS_FULL;
    if (guess.length > MAX_PASSWORD_BYTES) return ACCESS_NONE;
    uint8_t guessed[SHA256_DIGEST_SIZE];
    digest(guess, guessed);
    bool is_full = matches(&passwords->full, guessed);
    bool is_read_only = matches(&passwords->read_only, guessed);
    return is_full ? ACCESS_FULL : is_read_only ? ACCESS_READ_ONLY : ACCESS_NONE;
}

bool access_lets_reader(const struct request *request) {
    const struct op *op = request->op;
    return op && (op->reads || (op->only_reads && op->only_reads(request)));
}

void access_refuse_reader(const struct request *request, struct reply *reply) {
    reply_error(reply, "NOPERM this '%.*s' command needs the full password, not the read-only one",
                QUOTED(request->args[0]));
}
