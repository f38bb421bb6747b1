/* What a connection may hold, and for how long. It holds back a client that sends faster than it
 * is served or than it reads, and drops one that stalls. connection_settle is here too. */
#pragma once

#include "server/front/connection.h"

/* Discards the large reply of a read that the budget has no room for. It will run again. */
bool settling_put_off_reply(struct connection *connection, struct call *call);

/* Charges a finished call's reply at once, as many may finish before their connections run. */
void settling_weigh_reply(struct connection *connection);
