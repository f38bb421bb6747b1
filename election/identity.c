#include "election/identity.h"

#include <string.h>

Stored__Identity identity_to_message(const struct identity *identity) {
    Stored__Identity message = STORED__IDENTITY__INIT;
    message.id = (char *)identity->id;
    message.address = (char *)identity->address;
    message.incarnation = identity->incarnation;
    message.max_memory = identity->max_memory;
    return message;
}

bool identity_from_message(const Stored__Identity *message, struct identity *identity) {
    if (!message || !message->id[0]) return false;
    *identity =
        (struct identity){.incarnation = message->incarnation, .max_memory = message->max_memory};
    return memccpy(identity->id, message->id, 0, sizeof identity->id) &&
           memccpy(identity->address, message->address, 0, sizeof identity->address);
}
