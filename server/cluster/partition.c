/* Hands each event to the part that it concerns, and gives each part its turn. */
#include "server/cluster/partition.h"

#include <stdio.h>
#include <stdlib.h>

#include "proto/base/random.h"
#include "server/cluster/node.h"
#include "server/cluster/roles/membership.h"

/* We ask for a turn every beat, so a much longer gap means that this process was not running. */
#define PAUSE_US (4 * BEAT_US)

static struct contact *contact_of(struct link *link) {
    return CONTAINER_OF(link, struct contact, link);
}

static void set_time(struct partition *node, struct instant now) {
    if (now.boot_us > node->now.boot_us + PAUSE_US) node->awake_since_boot_us = now.boot_us;
    node->now = now;
    node->wants_turn = true;
}

static void lead_alone(struct partition *node) {
    if (node->outbox.exit != EXIT_NONE || !restart_load(node, node->self.max_memory)) return;
    if (!node->restart.has_begun_load) restart_forget(node);
    if (node->outbox.exit != EXIT_NONE) return;
    struct view view = node_first_view(node);
    snprintf(node->succession.cause, sizeof node->succession.cause,
             "with no --zookeeper, this node runs alone");
    node_learn_view(node, &view);
}

struct partition *partition_open(const struct partition_config *config, struct instant now) {
    struct partition *node = must_allocate_zeroed(1, sizeof *node);
    node->config = *config;
    node->random_state = config->random_seed;
    node->now = now;
    node->started_boot_us = node->founding.leaderless_since_boot_us = now.boot_us;
    memcpy(node->self.id, config->node_id, sizeof node->self.id);
    memcpy(node->self.address, config->address, sizeof node->self.address);
    node->self.incarnation = (random_next(&node->random_state) | 1) << INCARNATION_COUNT_BITS;
    node->self.max_memory = config->max_memory;
    node->dataset = dataset_open();
    node->dataset->headroom = config->headroom;

    outbox_init(&node->outbox);
    sessions_init(&node->sessions, random_next(&node->random_state), config->headroom);
    calls_init(&node->calls, random_next(&node->random_state) | 1);
    history_init(&node->history);
    serving_init(&node->serving);
    figures_init(&node->monitor);
    guests_init(&node->guests);
    listeners_init(&node->listeners, node->calls.session);
    audience_init(&node->audience);
    leader_init(&node->leader);
    registrar_init(&node->registrar);
    founding_init(&node->founding);
    status_init(&node->status);
    restart_open(node);
    if (config->standalone) lead_alone(node);
    node_unsettle(node);
    return node;
}

void partition_close(struct partition *node) {
    if (node->role == ROLE_LEADER) leader_end(node);
    survey_end(node, &node->candidacy.namesake);
    survey_end(node, &node->succession.lowest);
    survey_end(node, &node->founding.survey);
    survey_end(node, &node->status.survey);
    guests_free(&node->guests);
    listeners_free(node);
    topics_tidy(&node->messages.topics, SIZE_MAX);
    topics_tidy(&node->audience.topics, SIZE_MAX);
    figures_free(&node->monitor);
    buffer_free(&node->serving.departed);
    buffer_free(&node->follower.arriving);
    changes_free(&node->serving.open_record);
    calls_free(&node->calls);
    outbox_free(&node->outbox);
    decoder_free(&node->decoder);
    decoder_free(&node->changes_decoder);
    log_restart(&node->log, 0, 0);
    sessions_clear(&node->sessions);
    restart_close(node);
    dataset_close(node->dataset);
    free(node);
}

bool partition_submit(struct partition *node, struct call *call, struct instant now) {
    set_time(node, now);
    call_begin(node, call);
    listeners_note_call(node, call);
    if (call->kind == CALL_BATCH)
        call_route(node, call);
    else if (call->kind == CALL_STATUS)
        status_submit(node, call);
    else
        founding_submit(node, call);
    if (call->passage.finished) list_remove(&call->passage.in_queue);
    return call->passage.finished;
}

void partition_listen(struct partition *node, struct listener *listener,
                      const struct interest *interest, struct instant now) {
    set_time(node, now);
    listeners_listen(node, listener, interest);
}

void partition_subscribe(struct partition *node, struct listener *listener, enum topic_kind kind,
                         struct slice name, bool subscribes, struct instant now) {
    set_time(node, now);
    listeners_subscribe(node, listener, kind, name, subscribes);
}

const struct topics *partition_topics(const struct partition *node) {
    return &node->messages.topics;
}

void partition_leave(struct partition *node, struct listener *listener) {
    listeners_leave(node, listener);
}

struct link *partition_link_accepted(struct partition *node, struct instant now) {
    set_time(node, now);
    return &contact_accept(&node->outbox)->link;
}

void partition_link_opened(struct partition *node, struct link *link, struct instant now) {
    set_time(node, now);
    struct contact *contact = contact_of(link);
    if (contact->state != CONTACT_DIALLING) return;
    contact->state = CONTACT_OPEN;
    if (contact->use == CONTACT_TO_LEADER)
        follower_link_opened(node);
    else
        survey_link_opened(node, contact);
}

static void disown(struct partition *node, const struct contact *contact, const char *cause) {
    if (contact->state == CONTACT_CLOSING) return;
    if (contact->use == CONTACT_TO_LEADER)
        follower_link_lost(node, cause);
    else if (contact->use == CONTACT_PROBE)
        survey_link_lost(node, contact, cause);
    else if (contact->replica)
        leader_detach(node, contact->replica);
}

void partition_link_closed(struct partition *node, struct link *link, const char *cause,
                           struct instant now) {
    set_time(node, now);
    disown(node, contact_of(link), cause);
    contact_free(contact_of(link));
}

void partition_link_progress(struct partition *node, struct link *link, struct instant now) {
    set_time(node, now);
    struct contact *contact = contact_of(link);
    if (contact->state != CONTACT_OPEN) return;
    if (contact->use == CONTACT_TO_LEADER)
        follower_heard(node);
    else if (contact->replica)
        contact->replica->heard_boot_us = now.boot_us;
}

/* Whether the contact is still of use. */
static bool take_frame(struct partition *node, struct contact *contact, const struct frame *frame) {
    if (contact->use == CONTACT_TO_LEADER) return follower_take_frame(node, frame);
    if (contact->use == CONTACT_PROBE) {
        survey_take_frame(node, contact, frame);
        return false;
    }
    if (frame->type == FRAME_PROBE) return survey_answer_probe(node, contact, frame);
    return leader_take_frame(node, contact, frame);
}

void partition_link_frame(struct partition *node, struct link *link, const struct frame *frame,
                          struct instant now) {
    partition_link_progress(node, link, now);
    struct contact *contact = contact_of(link);
    if (contact->state != CONTACT_OPEN || take_frame(node, contact, frame)) return;
    if (contact->state != CONTACT_OPEN) return;
    disown(node, contact, "it sent a frame that is malformed or out of place");
    contact_close(&node->outbox, contact);
}

void partition_election_event(struct partition *node, const struct election_event *event,
                              struct instant now) {
    set_time(node, now);
    registrar_take_event(node, event);
    node_unsettle(node);
}

void partition_stop(struct partition *node, struct instant now) {
    set_time(node, now);
    stopping_begin(node);
}

/* ZooKeeper takes one request at a time, so the order here is the parts' priority. */
static void advance_control(struct partition *node) {
    node->control_due_boot_us = node->now.boot_us + BEAT_US;
    stopping_advance(node);
    if (!node->config.standalone) {
        if (node->role == ROLE_LEADER) membership_advance(node);
        candidacy_advance(node);
        founding_advance(node);
        if (node->role != ROLE_LEADER) succession_advance(node);
        if (node->role == ROLE_FOLLOWER) follower_advance(node);
    } else if (node->role != ROLE_LEADER) {
        lead_alone(node);
    }
    status_advance(node);
    registrar_advance(node);
    sessions_age(&node->sessions, node->now.boot_us);
}

uint64_t partition_turn(struct partition *node, struct instant now) {
    set_time(node, now);
    node->wants_turn = false;
    calls_expire(node);
    if (now.boot_us >= node->control_due_boot_us) advance_control(node);

    uint64_t due_boot_us = NEVER_US;
    if (node->role == ROLE_LEADER)
        due_boot_us = leader_turn(node);
    else
        follower_turn(node);
    listeners_turn(node);
    restart_turn(node);
    if (dataset_tick(node->dataset, now.boot_us / MS_US)) node->wants_turn = true;
    if (dataset_tidy(node->dataset)) node->wants_turn = true;
    if (topics_tidy(&node->messages.topics, TOPICS_PER_TURN)) node->wants_turn = true;
    if (topics_tidy(&node->audience.topics, TOPICS_PER_TURN)) node->wants_turn = true;

    if (node->wants_turn) return now.boot_us;
    return MIN(due_boot_us, MIN(node->control_due_boot_us, node->calls.next_deadline_boot_us));
}

enum disk_progress partition_wind_down(struct partition *node, struct instant now) {
    set_time(node, now);
    if (!node->restart.disk) return DISK_CLOSED;
    /* A follower's tail may hold writes that the leader has acknowledged. */
    if (node->copy == COPY_WHOLE && !changes_apply_log(node, node->log.last_index))
        restart_forget(node);
    disk_stop(node->restart.disk);
    return restart_turn(node);
}

const char *partition_disk_failure(const struct partition *node) {
    return node->restart.disk ? disk_failure(node->restart.disk) : NULL;
}

bool partition_wants_turn(const struct partition *node) {
    return node->wants_turn;
}

bool partition_next_action(struct partition *node, struct action *action) {
    return outbox_next(&node->outbox, action);
}

struct route partition_route(const struct partition *node) {
    const struct identity *leader = view_member(&node->view, node->view.leader);
    bool leads = node->role == ROLE_LEADER;
    return (struct route){
        .version = node->route_version,
        .leads = leads,
        .leader_address = leader && (leads || follower_is_attached(node)) ? leader->address : "",
        .epoch = node->epoch,
        .position = {node->view.cluster_id, node->committed_index},
        .members = node->view.members,
        .member_count = node->view.member_count,
    };
}

const char *partition_hindrance(struct partition *node, struct instant now) {
    set_time(node, now);
    if (node->stopping.begun) return "this node is stopping";
    if (node->role == ROLE_LEADER)
        return leader_is_serving(node) ? NULL : "this node leads, but its followers do not answer";
    if (!follower_is_attached(node) || !follower_trusts_leader(node))
        return "this node cannot reach a leader";
    return node_is_member(node) ? NULL : "this node is not in sync yet";
}

const struct dataset *partition_dataset(const struct partition *node) {
    return node->dataset;
}
