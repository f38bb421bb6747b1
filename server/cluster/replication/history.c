#include "server/cluster/replication/history.h"

#include "server/cluster/node.h"
#include "server/cluster/replication/record_reader.h"
#include "server/data/waiters.h"

/* The first commit after a lull is announced at once, and later ones together. */
#define ANNOUNCE_INTERVAL_US (2 * MS_US)

#define LINGER_US (60 * SECOND_US)

enum { RECORDS_FREED_PER_TURN = 2048 };

static const struct partition *node_of(const struct history *history) {
    return CONTAINER_OF(history, struct partition, history.shared);
}

static struct history_span span_of(const struct history *history) {
    const struct partition *node = node_of(history);
    return (struct history_span){.is_kept = node_keeps_log(node),
                                 .log_id = node->view.cluster_id,
                                 .first_index = node->log.base_index + 1,
                                 .last_index = node->log.last_index,
                                 .committed_index = node->committed_index,
                                 .announced_index =
                                     MIN(node->history.announced_index, node->committed_index)};
}

static bool read_record(const struct history *history, struct history_place *place,
                        history_visitor *visit, void *context) {
    const struct record *record = log_record(&node_of(history)->log, place->index);
    return record_read_effects(record_frame(record), place, visit, context);
}

void history_init(struct log_history *history) {
    *history = (struct log_history){.shared = {.span = span_of, .read = read_record}};
    list_init(&history->shared.waiters);
}

static void note_subscribers(struct partition *node) {
    struct log_history *history = &node->history;
    if (!history->shared.was_asked && list_is_empty(&history->shared.waiters)) return;
    if (!node_keeps_log(node)) {
        /* One index stands for all that went unrecorded, so that no cursor reads across it. */
        log_restart(&node->log, node->leader.epoch, node->log.last_index + 1);
        node->applied_index = node->committed_index = node->log.last_index;
    }
    history->shared.was_asked = false;
    history->is_watched = true;
    history->asked_boot_us = node->now.boot_us;
}

/* Nobody has asked for a while. A node that runs alone first frees its log, in slices. */
static void end_watching(struct partition *node) {
    struct log *log = &node->log;
    if (node->config.standalone) {
        log_trim(log, MIN(node->committed_index, log->base_index + RECORDS_FREED_PER_TURN), 0);
        node->wants_turn = true;
        if (log->base_index < log->last_index) return;
        log_restart(log, node->leader.epoch, log->last_index);
    }
    node->history.is_watched = false;
}

static uint64_t announce(struct partition *node) {
    struct log_history *history = &node->history;
    if (history->announced_index == node->committed_index) return NEVER_US;
    uint64_t due_boot_us = history->announced_boot_us + ANNOUNCE_INTERVAL_US;
    if (node->now.boot_us < due_boot_us) return due_boot_us;
    history->announced_index = node->committed_index;
    history->announced_boot_us = node->now.boot_us;
    node->wants_turn |= !list_is_empty(&history->shared.waiters);
    waiters_wake(node->dataset, &history->shared.waiters);
    return NEVER_US;
}

/* The record that straddles the backlog's end stays, or nobody could read one that is larger. */
static uint64_t last_beyond_backlog(const struct partition *node, uint64_t unneeded_index) {
    uint64_t index = node->log.base_index;
    while (index < unneeded_index &&
           log_bytes_after(&node->log, index + 1) > node->config.backlog_bytes)
        index++;
    return index;
}

uint64_t history_turn(struct partition *node, uint64_t unneeded_index) {
    struct log_history *history = &node->history;
    note_subscribers(node);
    if (history->is_watched && node->now.boot_us >= history->asked_boot_us + LINGER_US)
        end_watching(node);
    if (history->is_watched) unneeded_index = last_beyond_backlog(node, unneeded_index);
    log_trim(&node->log, unneeded_index, node->config.backlog_bytes);
    return history->is_watched ? announce(node) : NEVER_US;
}
