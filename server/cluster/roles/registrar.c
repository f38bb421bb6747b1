#include "server/cluster/roles/registrar.h"

#include <stdio.h>

#include "server/cluster/node.h"

#define RETRY_US (100 * MS_US)

void registrar_init(struct registrar *registrar) {
    registrar->stale = true;
    registrar->ballot.view_version = NO_VIEW;
    snprintf(registrar->trouble, sizeof registrar->trouble, "not connected yet");
}

bool registrar_is_ready(const struct registrar *registrar) {
    return registrar->connected && !registrar->busy && !registrar->stale &&
           (registrar->change == CHANGE_NONE || registrar->change == CHANGE_ORPHANED);
}

bool registrar_view_is_settled(const struct registrar *registrar) {
    return registrar->change == CHANGE_NONE && registrar->ballot.view_version != NO_VIEW;
}

/* Returns the request for the caller to complete. */
static struct election_request *send_request(struct partition *node,
                                             enum election_request_kind kind) {
    struct registrar *registrar = &node->registrar;
    registrar->busy = true;
    registrar->stale = kind != ELECTION_READ;
    registrar->requested_boot_us = node->now.boot_us;
    registrar->request.kind = kind;
    registrar->request.session = registrar->ballot.session;
    registrar->request.view_version = registrar->ballot.view_version;
    node->outbox.request = &registrar->request;
    return &registrar->request;
}

void registrar_enqueue(struct partition *node) {
    send_request(node, ELECTION_ENQUEUE)->identity = node->self;
}

void registrar_accuse(struct partition *node, const struct candidate *accused) {
    send_request(node, ELECTION_REMOVE)->sequence = accused->sequence;
}

void registrar_withdraw(struct partition *node, const struct candidate *own) {
    struct election_request *request = send_request(node, ELECTION_REMOVE);
    request->sequence = own->sequence;
    request->view_version = ANY_VIEW;
}

void registrar_write_view(struct partition *node, const struct view *view) {
    struct registrar *registrar = &node->registrar;
    send_request(node, ELECTION_WRITE_VIEW)->view = *view;
    registrar->change_request = registrar->request;
    registrar->change = registrar->change == CHANGE_NONE ? CHANGE_SENT : CHANGE_IN_DOUBT;
}

void registrar_refresh(struct partition *node, uint64_t max_age_us) {
    struct registrar *registrar = &node->registrar;
    if (registrar_is_ready(registrar) && node_is_due(node, registrar->read_boot_us + max_age_us))
        registrar->stale = true;
}

void registrar_advance(struct partition *node) {
    struct registrar *registrar = &node->registrar;
    if (!registrar->connected || registrar->busy || !node_is_due(node, registrar->retry_boot_us))
        return;
    if (registrar->stale)
        send_request(node, ELECTION_READ);
    else if (registrar->change == CHANGE_IN_DOUBT)
        registrar_write_view(node, &registrar->change_request.view);
}

/* A change can land only on the very znode and version that it was made for. */
static void settle_doubt(struct partition *node, const struct ballot *ballot) {
    struct registrar *registrar = &node->registrar;
    const struct election_request *change = &registrar->change_request;
    if (ballot->view_version != change->view_version ||
        (ballot->view_version != NO_VIEW && !view_equals(&ballot->view, &node->view))) {
        registrar->change = CHANGE_NONE;
    } else if (ballot->view_version == NO_VIEW && ballot->session != change->session) {
        registrar->change = CHANGE_ORPHANED;
    }
}

static void take_ballot(struct partition *node, const struct ballot *ballot) {
    struct registrar *registrar = &node->registrar;
    if (registrar->change != CHANGE_NONE) settle_doubt(node, ballot);
    registrar->ballot = *ballot;
    registrar->read_boot_us = registrar->requested_boot_us;
    registrar->trouble[0] = 0;
    if (ballot->view_version != NO_VIEW) node_learn_view(node, &ballot->view);
}

static void take_written_view(struct partition *node) {
    struct registrar *registrar = &node->registrar;
    registrar->change = CHANGE_NONE;
    registrar->ballot.view = registrar->request.view;
    registrar->ballot.view_version++; /* a new znode starts at 0 */
    node_learn_view(node, &registrar->ballot.view);
}

static void note_trouble(struct partition *node, const char *cause) {
    struct registrar *registrar = &node->registrar;
    if (strcmp(cause, registrar->trouble) == 0) return;
    snprintf(registrar->trouble, sizeof registrar->trouble, "%s", cause);
    NODE_LOG(node, "ZooKeeper: %s", cause);
}

static void take_failure(struct partition *node, const struct election_event *event) {
    struct registrar *registrar = &node->registrar;
    if (registrar->change == CHANGE_SENT)
        registrar->change = event->kind == ELECTION_REFUSED ? CHANGE_NONE : CHANGE_IN_DOUBT;
    registrar->stale = true;
    if (event->conflict) return;
    registrar->retry_boot_us = node->now.boot_us + RETRY_US;
    note_trouble(node, event->cause);
}

void registrar_take_event(struct partition *node, const struct election_event *event) {
    struct registrar *registrar = &node->registrar;
    switch (event->kind) {
    case ELECTION_BALLOT:
        registrar->busy = false;
        take_ballot(node, &event->ballot);
        break;
    case ELECTION_DONE:
        registrar->busy = false;
        if (registrar->request.kind == ELECTION_WRITE_VIEW) take_written_view(node);
        break;
    case ELECTION_REFUSED:
    case ELECTION_UNKNOWN:
        registrar->busy = false;
        take_failure(node, event);
        break;
    case ELECTION_CONNECTED:
        if (!registrar->connected) NODE_LOG(node, "ZooKeeper: connected");
        registrar->connected = registrar->stale = true;
        registrar->connected_boot_us = node->now.boot_us;
        registrar->retry_boot_us = 0;
        break;
    case ELECTION_CHANGED:
        registrar->stale = true;
        break;
    case ELECTION_DISCONNECTED:
        registrar->connected = false; /* Z6: serving goes on */
        note_trouble(node, event->cause);
        break;
    }
}
