/* An identity as the message that znodes hold and peers send. */
#pragma once

#include "election/election.h"
#include "proto/election.pb-c.h"

/* The result borrows the identity's strings. */
Stored__Identity identity_to_message(const struct identity *identity);

/* False if the message is NULL, has no id, or has a string that is too long. */
bool identity_from_message(const Stored__Identity *message, struct identity *identity);
