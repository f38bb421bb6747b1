/* What a password opens, in every protocol. It is enforced on the node that the client talks to. */
#pragma once

#include "server/front/front.h"
#include "server/ops/reply.h"
#include "server/ops/request.h"

enum access { ACCESS_NONE, ACCESS_READ_ONLY, ACCESS_FULL };

/* Its time tells nothing of either password. With none set, any guess gives ACCESS_FULL. */
enum access access_for_password(const struct front_config *config, struct slice guess);

/* Whether the read-only password lets a client run the command. */
bool access_lets_reader(const struct request *request);

/* The error for one that it does not. It starts with NOPERM. */
void access_refuse_reader(const struct request *request, struct reply *reply);
