/* The partition from inside: what its parts share. Each part keeps its own state in its own struct.
 *
 * The data path runs on every turn. The control logic is level-triggered: each part's `advance`
 * looks at the state and does what it calls for, and runs only after node_unsettle or when a time
 * passed to node_is_due has come. */
#pragma once

#include "server/cluster/outbox.h"
#include "server/cluster/replication/follower.h"
#include "server/cluster/replication/history.h"
#include "server/cluster/replication/leader.h"
#include "server/cluster/replication/log.h"
#include "server/cluster/reports/figures.h"
#include "server/cluster/reports/status.h"
#include "server/cluster/roles/candidacy.h"
#include "server/cluster/roles/founding.h"
#include "server/cluster/roles/registrar.h"
#include "server/cluster/roles/restart.h"
#include "server/cluster/roles/stopping.h"
#include "server/cluster/roles/succession.h"
#include "server/cluster/roles/view.h"
#include "server/cluster/routing/audience.h"
#include "server/cluster/routing/calls.h"
#include "server/cluster/routing/guests.h"
#include "server/cluster/routing/listeners.h"
#include "server/cluster/routing/messages.h"
#include "server/cluster/routing/serving.h"
#include "server/cluster/routing/sessions.h"
#include "server/cluster/timing.h"

/* A candidate follows nobody: it is about to change the view, or waits to learn whether it did. */
enum role { ROLE_FOLLOWER, ROLE_CANDIDATE, ROLE_LEADER };

struct partition {
    struct partition_config config;
    struct identity self;
    uint64_t random_state;
    struct instant now;
    uint64_t started_boot_us;
    uint64_t awake_since_boot_us; /* silence before our own last pause is nobody's fault (D5) */
    uint64_t control_due_boot_us;
    bool wants_turn;

    enum role role;
    struct view view; /* the latest seen; it outlives a wipe of ZooKeeper */
    uint64_t epoch;   /* the highest seen */
    bool has_joined;  /* some view, since the process started */
    uint64_t route_version, failovers;
    char waiting_for[NOTE_BYTES];

    /* This incarnation's copy. */
    enum { COPY_BLANK, COPY_PARTIAL, COPY_WHOLE } copy;
    struct dataset *dataset;
    struct sessions sessions;
    struct log log;
    struct log_history history;
    uint64_t applied_index;
    uint64_t committed_index; /* as far as we know; on a follower it may be ahead of the log */

    struct outbox outbox;
    struct decoder decoder, changes_decoder;

    struct calls calls;
    struct serving serving;
    struct monitor monitor;
    struct guests guests;
    struct listeners listeners;
    struct audience audience;
    struct messages messages;
    struct leader leader;
    struct follower follower;
    struct registrar registrar;
    struct candidacy candidacy;
    struct succession succession;
    struct founding founding;
    struct restart restart;
    struct status status;
    struct stopping stopping;
};

/* A frame's message, as the type `name` of peer.proto, or NULL. It lasts until the next one. */
#define UNPACK(node, frame, name) \
    decoder_unpack(&(node)->decoder, &wire__##name##__descriptor, (frame)->message)

#define NODE_LOG(node, ...) outbox_log(&(node)->outbox, __VA_ARGS__)

static inline void node_unsettle(struct partition *node) {
    node->control_due_boot_us = 0;
    node->wants_turn = true;
}

/* If the time has not come, the control logic runs again when it does. */
static inline bool node_is_due(struct partition *node, uint64_t due_boot_us) {
    if (node->now.boot_us >= due_boot_us) return true;
    node->control_due_boot_us = MIN(node->control_due_boot_us, due_boot_us);
    return false;
}

/* Whether `span_us` have passed since `since_boot_us` with this node awake. */
static inline bool node_has_waited(struct partition *node, uint64_t since_boot_us,
                                   uint64_t span_us) {
    return node_is_due(node, MAX(since_boot_us, node->awake_since_boot_us) + span_us);
}

/* Bulk waits while a link has this much to send, so that beats and acks never wait long. */
#define CONGESTED_BYTES (2 * MIB)

static inline bool node_can_send(struct partition *node, const struct contact *contact) {
    const struct link *link = &contact->link;
    if (link->output.length + link->loans.bytes + link->unsent_bytes < CONGESTED_BYTES) return true;
    /* If the socket takes all of it at once, nothing else would wake us. */
    if (link->unsent_bytes == 0) node->wants_turn = true;
    return false;
}

static inline bool node_keeps_log(const struct partition *node) {
    return !node->config.standalone || node->history.is_watched;
}

static inline bool node_is_member(const struct partition *node) {
    return view_member(&node->view, node->self.incarnation) != NULL;
}

/* The view of a new cluster, with this node as its only member. */
struct view node_first_view(struct partition *node);

/* Acts on a view that was read from ZooKeeper, or written there. */
void node_learn_view(struct partition *node, const struct view *view);

/* Stops leading or standing, and follows whoever leads next. */
void node_step_down(struct partition *node, const char *cause);

/* Stops serving, drops the data, and takes a new incarnation (M1). */
void node_discard(struct partition *node, const char *cause);

/* Says so if the cache `default`, which came from elsewhere, is not as this node's flags ask. */
void node_compare_flags(struct partition *node);

/* Says, in the log and the status, why this node does not serve or is not in sync. */
void node_wait_for(struct partition *node, const char *format, ...) PRINTF_LIKE(2, 3);
void node_stop_waiting(struct partition *node);
