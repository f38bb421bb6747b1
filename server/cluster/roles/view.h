/* Questions about identities, views and ballots. */
#pragma once

#include "election/election.h"
#include "proto/peer.pb-c.h"

/* An incarnation is a random number for the process, above a count of its discarded copies. */
enum { INCARNATION_COUNT_BITS = 24 };

static inline bool same_process(uint64_t incarnation, uint64_t other) {
    return incarnation >> INCARNATION_COUNT_BITS == other >> INCARNATION_COUNT_BITS;
}

bool same_id(const struct identity *a, const struct identity *b);

/* The result borrows the identity's strings. */
Wire__Peer identity_to_wire(const struct identity *identity);
bool identity_from_wire(const Wire__Peer *peer, struct identity *identity);

/* These return NULL if there is none. */
const struct identity *view_member(const struct view *view, uint64_t incarnation);
const struct identity *view_member_named(const struct view *view, const struct identity *named);
const struct candidate *ballot_candidate(const struct ballot *ballot, uint64_t incarnation);

void view_remove(struct view *view, uint64_t incarnation);
bool view_equals(const struct view *a, const struct view *b);
