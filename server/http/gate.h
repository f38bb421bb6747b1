/* Who may ask. Each is false if it has responded with a refusal. */
#pragma once

#include "server/http/exchange.h"

/* Keeps out the pages of other sites, also those that point their own name at this node. */
bool gate_admit_site(struct exchange *exchange);

/* Checks the password, if the route needs one. */
bool gate_admit_user(struct exchange *exchange);
