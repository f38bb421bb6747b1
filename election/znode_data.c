#include "election/znode_data.h"

#include "election/identity.h"

enum { VIEW_FORMAT = 1, MAX_ZNODE_BYTES = 64 * KIB };

void identity_to_znode(const struct identity *identity, struct znode_data *data) {
    Stored__Identity message = identity_to_message(identity);
    data->length = stored__identity__pack(&message, data->bytes);
}

void view_to_znode(const struct view *view, struct znode_data *data) {
    Stored__Identity members[MAX_NODES], *member_pointers[MAX_NODES];
    for (size_t i = 0; i < view->member_count; i++) {
        members[i] = identity_to_message(&view->members[i]);
        member_pointers[i] = &members[i];
    }
    Stored__View message = STORED__VIEW__INIT;
    message.format = VIEW_FORMAT;
    message.cluster_id = view->cluster_id;
    message.epoch = view->epoch;
    message.leader = view->leader;
    message.n_members = view->member_count;
    message.members = member_pointers;
    message.last_node_id = (char *)view->last_node_id;
    message.last_incarnation = view->last_incarnation;
    data->length = stored__view__pack(&message, data->bytes);
}

static bool read_view(const Stored__View *message, struct view *view) {
    if (message->format != VIEW_FORMAT || message->n_members > MAX_NODES) return false;
    view->cluster_id = message->cluster_id;
    view->epoch = message->epoch;
    view->leader = message->leader;
    view->last_incarnation = message->last_incarnation;
    view->member_count = message->n_members;
    for (size_t i = 0; i < view->member_count; i++)
        if (!identity_from_message(message->members[i], &view->members[i])) return false;
    return memccpy(view->last_node_id, message->last_node_id, 0, sizeof view->last_node_id) != NULL;
}

static void *unpack(const ProtobufCMessageDescriptor *type, struct slice data) {
    if (data.length == 0 || data.length > MAX_ZNODE_BYTES) return NULL;
    return protobuf_c_message_unpack(type, NULL, data.length, (const uint8_t *)data.bytes);
}

bool identity_from_znode(struct slice data, struct identity *identity) {
    Stored__Identity *message = unpack(&stored__identity__descriptor, data);
    bool good = identity_from_message(message, identity);
    if (!good) *identity = (struct identity){0};
    stored__identity__free_unpacked(message, NULL);
    return good;
}

bool view_from_znode(struct slice data, struct view *view) {
    Stored__View *message = unpack(&stored__view__descriptor, data);
    *view = (struct view){0};
    bool good = message && read_view(message, view);
    if (!good) *view = (struct view){0};
    stored__view__free_unpacked(message, NULL);
    return good;
}
