#include "server/cluster/roles/restart.h"

#include "proto/base/random.h"
#include "server/cluster/node.h"

static void log_for_disk(void *node, const char *line) {
    NODE_LOG((struct partition *)node, "%s", line);
}

static void heed_failure(struct partition *node) {
    const char *failure = disk_failure(node->restart.disk);
    if (failure) outbox_exit(&node->outbox, failure);
}

void restart_open(struct partition *node) {
    const struct partition_config *config = &node->config;
    if (!config->files) return;
    struct disk_config disk = {.files = config->files,
                               .cluster = config->standalone ? "" : config->cluster,
                               .save_interval_us = config->save_interval_us,
                               .random_seed = random_next(&node->random_state),
                               .log = log_for_disk,
                               .log_context = node};
    node->restart.disk = disk_open(&disk, node->dataset);
    heed_failure(node);
}

void restart_close(struct partition *node) {
    if (node->restart.disk) disk_free(node->restart.disk);
    columns_free(&node->restart.offered.effects);
}

static bool is_of_member(struct claim claim, const struct identity *node, const struct view *view) {
    if (claim.cluster_id != view->cluster_id || !claim.incarnation) return false;
    if (claim.incarnation == view->last_incarnation)
        return strcmp(view->last_node_id, node->id) == 0;
    const struct identity *member = view_member(view, claim.incarnation);
    return member && same_id(member, node);
}

bool restart_is_trusted(const struct report *report, const struct view *view) {
    return is_of_member(report->holding.claim, &report->identity, view) ||
           is_of_member(report->holding.earlier_claim, &report->identity, view);
}

/* Every node must come to the same choice, so the id breaks ties. */
static bool is_better_placed(const struct report *report, const struct report *other) {
    const struct milestone *its = &report->holding.saved_at, *others = &other->holding.saved_at;
    if (report->holding.is_current != other->holding.is_current) return report->holding.is_current;
    if (its->epoch != others->epoch) return its->epoch > others->epoch;
    if (its->index != others->index) return its->index > others->index;
    if (its->led != others->led) return its->led;
    return strcmp(report->identity.id, other->identity.id) < 0;
}

const struct report *restart_best_placed(const struct survey *survey, const struct view *view) {
    const struct report *best = NULL;
    for (size_t i = 0; i < survey_count(survey); i++) {
        const struct inquiry *inquiry = survey_inquiry(survey, i);
        if (inquiry->answered && restart_is_trusted(&inquiry->report, view) &&
            (!best || is_better_placed(&inquiry->report, best)))
            best = &inquiry->report;
    }
    return best;
}

const struct report *restart_holder_of(const struct survey *survey, uint64_t incarnation) {
    for (size_t i = 0; i < survey_count(survey); i++) {
        const struct inquiry *inquiry = survey_inquiry(survey, i);
        const struct holding *holding = &inquiry->report.holding;
        if (inquiry->answered && (holding->claim.incarnation == incarnation ||
                                  holding->earlier_claim.incarnation == incarnation))
            return &inquiry->report;
    }
    return NULL;
}

void restart_describe(const struct partition *node, struct report *report) {
    const struct holding *holding = node->restart.disk ? disk_holding(node->restart.disk) : NULL;
    if (holding) report->holding = *holding;
}

const struct definitions *restart_definitions_above(const struct partition *node, uint64_t merit) {
    const struct definitions *own =
        node->restart.disk ? disk_definitions(node->restart.disk) : NULL;
    return own && own->merit > merit ? own : NULL;
}

static const struct definitions *newest_definitions(const struct partition *node) {
    const struct definitions *own = restart_definitions_above(node, node->restart.offered.merit);
    return own ? own : &node->restart.offered;
}

bool restart_has_definitions(const struct partition *node) {
    const struct disk *disk = node->restart.disk;
    return node->restart.offered.merit || (disk && columns_size(&disk_definitions(disk)->effects));
}

uint64_t restart_known_merit(const struct partition *node) {
    return newest_definitions(node)->merit;
}

void restart_offer_definitions(struct partition *node, uint64_t merit,
                               struct columns_reader effects) {
    struct definitions *offered = &node->restart.offered;
    if (merit <= offered->merit) return;
    offered->merit = merit;
    columns_clear(&offered->effects);
    columns_append(&offered->effects, effects);
}

/* Until a command has changed the definitions, they follow the flags. */
static void define_caches(struct partition *node) {
    const struct definitions *newest = newest_definitions(node);
    if (newest->merit && dataset_apply(node->dataset, columns_read(&newest->effects)) &&
        dataset_cache_by_id(node->dataset, 0).cache) {
        NODE_LOG(node, "caches defined from the saved files: %zu",
                 dataset_cache_count(node->dataset));
        node_compare_flags(node);
        return;
    }
    if (newest->merit) NODE_LOG(node, "the saved definitions are malformed, and are passed over");
    dataset_discard(node->dataset);
    dataset_found(node->dataset, random_next(&node->random_state), node->config.default_cache);
}

bool restart_load(struct partition *node, uint64_t memory_limit) {
    struct restart *restart = &node->restart;
    if (!restart->has_begun_load && restart->disk && disk_holding(restart->disk)) {
        restart->has_begun_load = true;
        node_wait_for(node, "this node to load its saved entries");
        define_caches(node);
        disk_start_load(restart->disk, memory_limit);
    }
    return !restart->disk || !disk_is_loading(restart->disk);
}

static struct claim claim_in(const struct partition *node, const struct view *view) {
    return (struct claim){view->cluster_id, node->self.incarnation};
}

void restart_claim(struct partition *node, const struct view *first) {
    struct disk *disk = node->restart.disk;
    struct report own = {.identity = node->self};
    restart_describe(node, &own);
    if (!node->restart.has_begun_load || disk_is_loading(disk) ||
        node->registrar.ballot.view_version == NO_VIEW || !restart_is_trusted(&own, &node->view)) {
        restart_forget(node);
        return;
    }
    bool is_latest = is_of_member(own.holding.claim, &node->self, &node->view);
    disk_claim(disk, is_latest ? own.holding.claim : own.holding.earlier_claim,
               claim_in(node, first));
}

void restart_forget(struct partition *node) {
    struct restart *restart = &node->restart;
    if (!restart->disk) return;
    disk_forget(restart->disk);
    heed_failure(node);
    if (restart->has_begun_load) dataset_discard(node->dataset);
    restart->has_begun_load = false;
}

void restart_found(struct partition *node) {
    if (!node->restart.has_begun_load) {
        restart_forget(node);
        define_caches(node);
    }
    node->restart.has_begun_load = false;
    restart_keep(node);
}

void restart_keep(struct partition *node) {
    struct restart *restart = &node->restart;
    columns_free(&restart->offered.effects);
    restart->offered.merit = 0;
    if (restart->disk && !disk_failure(restart->disk))
        disk_keep(restart->disk, claim_in(node, &node->view));
}

void restart_note_changes(struct partition *node, const struct columns *effects) {
    if (!node->restart.disk) return;
    disk_note(node->restart.disk, columns_read(effects));
    disk_note_definitions(node->restart.disk);
}

enum disk_progress restart_turn(struct partition *node) {
    struct disk *disk = node->restart.disk;
    if (!disk) return DISK_CLOSED;
    bool was_loading = disk_is_loading(disk);
    struct milestone milestone = {node->epoch, node->applied_index,
                                  node->leader.epoch == node->epoch};
    enum disk_progress progress =
        disk_turn(disk, (struct disk_moment){node->now.boot_us, node->now.wall_ms, milestone});
    if (progress == DISK_SAVE_BEGUN) changes_journal_tail(node);
    if (progress == DISK_SAVE_BEGUN || progress == DISK_BUSY) node->wants_turn = true;
    if (progress == DISK_RESTING) node_is_due(node, node->now.boot_us + MS_US);
    if (!was_loading) return progress;
    heed_failure(node);
    if (!disk_is_loading(disk)) node_unsettle(node);
    return progress;
}
