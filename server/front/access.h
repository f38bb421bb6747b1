/* What a password opens, in every protocol. It is enforced on the node that the client talks to. */
#pragma once

#include <nettle/sha2.h>

#include "server/front/front.h"
#include "server/ops/reply.h"
#include "server/ops/request.h"

enum access { ACCESS_NONE, ACCESS_READ_ONLY, ACCESS_FULL };

/* Comparing digests hides a password's length as well as its bytes. */
struct passwords {
    struct password_digest {
        bool is_set;
        uint8_t sum[SHA256_DIGEST_SIZE];
    } full, read_only;
};

struct passwords passwords_of(const struct front_config *config);

/* Its time tells nothing of either password. With none set, any guess gives ACCESS_FULL. */
enum access access_for_password(const struct front *front, struct slice guess);

/* Whether the read-only password lets a client run the command, as a row of the operation table. */
bool access_lets_reader(const struct request *request);

/* The error for one that it does not. It starts with NOPERM. */
void access_refuse_reader(const struct request *request, struct reply *reply);
