/* A cluster's znodes: turns each election request into ZooKeeper's calls, and their replies into
 * the one event that answers it. */
#pragma once

#include "election/session.h"

enum { MAX_ZNODE_PATH_BYTES = MAX_CHROOT_BYTES + MAX_NAME_BYTES + sizeof "/zcache//election" };

struct znodes {
    struct session *session;
    char election_path[MAX_ZNODE_PATH_BYTES];
    char view_path[MAX_ZNODE_PATH_BYTES];
    /* Our lowest znode when last seen. A right guess lets a read set its watches in passing. */
    int32_t likely_own_sequence;
};

void znodes_init(struct znodes *znodes, struct session *session, const char *chroot,
                 const char *cluster);

/* Blocks until there is an answer. Leaves `ballot.session` to the caller. */
void znodes_perform(struct znodes *znodes, const struct election_request *request,
                    struct election_event *answer);
