/* Questions about identities, views and ballots. */
#pragma once

#include "election/identity.h"
#include "proto/peer.pb-c.h"

/* An incarnation is a random number for the process, above a count of its discarded copies. */
enum { INCARNATION_COUNT_BITS = 24 };

static inline bool same_process(uint64_t incarnation, uint64_t other) {
    return incarnation >> INCARNATION_COUNT_BITS == other >> INCARNATION_COUNT_BITS;
}

bool same_id(const struct identity *a, const struct identity *b);

/* Also false for the incarnation 0, which stands for nobody. */
bool identity_from_peer(const Stored__Identity *message, struct identity *identity);

/* These return NULL if there is none. */
const struct identity *view_member(const struct view *view, uint64_t incarnation);
const struct identity *view_member_named(const struct view *view, const struct identity *named);
const struct candidate *ballot_candidate(const struct ballot *ballot, uint64_t incarnation);

void view_remove(struct view *view, uint64_t incarnation);
bool view_equals(const struct view *a, const struct view *b);
