/* Identities and views as the bytes of a znode. Anyone may write to an open ZooKeeper, so decoding
 * checks every bound; when it fails, the result is all zero. */
#pragma once

#include "election/election.h"
#include "proto/base/slice.h"

/* Holds the largest view. */
struct znode_data {
    size_t length;
    uint8_t bytes[2 * sizeof(struct view)];
};

void identity_to_znode(const struct identity *identity, struct znode_data *data);
void view_to_znode(const struct view *view, struct znode_data *data);

bool identity_from_znode(struct slice data, struct identity *identity);
bool view_from_znode(struct slice data, struct view *view);
