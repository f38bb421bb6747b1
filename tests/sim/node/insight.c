#include "tests/sim/node/insight.h"

#include "proto/base/random.h"
#include "server/cluster/node.h"
#include "server/data/keyspace.h"
#include "tests/sim/clients/workload.h"

struct glimpse insight_glimpse(const struct world *world, const struct host *host) {
    const struct partition *node = host->partition;
    if (!node) return (struct glimpse){0};
    struct glimpse glimpse = {.incarnation = node->self.incarnation,
                              .committed_index = node->committed_index,
                              .leads = node->role == ROLE_LEADER,
                              .serves = insight_serves(world, host),
                              .stands = node->role == ROLE_CANDIDATE,
                              .waits_to_reset = node->founding.phase == FOUNDING_WAITING};
    EACH_REPLICA (replica, node) glimpse.awaited_joiners += replica->waited && !replica->member;
    return glimpse;
}

bool insight_serves(const struct world *world, const struct host *host) {
    struct partition *node = host->partition;
    if (!node || node->role != ROLE_LEADER) return false;
    struct instant its_own = node->now;
    node->now.boot_us = host_boot_us(world, host);
    bool admits = leader_admits(node, false);
    node->now = its_own;
    return admits;
}

bool insight_is_member(const struct host *host, const struct view *view) {
    return host->partition && view_member(view, host->partition->self.incarnation);
}

bool insight_holds_data(const struct host *host, const struct view *view) {
    return insight_is_member(host, view) && host->partition->copy != COPY_BLANK;
}

bool insight_heads_view(const struct host *host, const struct view *view) {
    return host->partition && host->partition->self.incarnation == view->leader;
}

bool insight_is_at_rest(const struct host *host, const struct view *view) {
    const struct partition *node = host->partition;
    if (!insight_is_member(host, view) || !view_equals(&node->view, view) || host->stop_signalled ||
        node->waiting_for[0] || !registrar_view_is_settled(&node->registrar) ||
        !node->registrar.connected || !candidacy_own(node))
        return false;
    if (insight_heads_view(host, view)) return node->role == ROLE_LEADER;
    return follower_is_attached(node) && node->follower.stream == STREAM_FLOWING &&
           node->follower.leader_serves;
}

struct view insight_view(const struct host *host) {
    if (!host->partition) return (struct view){0};
    struct view view = host->partition->view;
    EACH_REPLICA (replica, host->partition)
        if (replica->waited && !view_member(&view, replica->identity.incarnation))
            view.members[view.member_count++] = replica->identity;
    return view;
}

unsigned insight_loaded_keys(const struct host *host) {
    const struct partition *node = host->partition;
    if (!node->restart.has_begun_load) return 0;
    const struct cache *cache = dataset_cache_by_id(node->dataset, DEFAULT_KEYSPACE).cache;
    unsigned keys = 0;
    for (unsigned key = 0; key < KEY_COUNT; key++)
        if (cache_find(cache, cache_key(cache, slice_of(key_name(key))))) keys |= 1u << key;
    return keys;
}

uint64_t insight_copy(const struct host *host) {
    const struct partition *node = host->partition;
    return node->has_joined ? node->self.incarnation : 0;
}

uint64_t insight_led_cluster(const struct host *host) {
    return host->partition->role == ROLE_LEADER ? host->partition->view.cluster_id : 0;
}

static uint64_t fold(uint64_t state, struct slice bytes) {
    for (size_t i = 0; i < MIN(bytes.length, 32); i++) state = state * 31 + (uint8_t)bytes.bytes[i];
    state += bytes.length; /* longer values differ only in this */
    return random_next(&state);
}

static void add_entry(void *digest, const struct entry *entry) {
    *(uint64_t *)digest +=
        fold(fold(entry_expires_wall_ms(entry), entry_key(entry)), entry_value(entry));
}

struct copy_summary insight_summarize_copy(const struct host *host) {
    const struct partition *node = host->partition;
    struct copy_summary summary = {.applied_index = node->applied_index};
    KEYSPACES_EACH (keyspace, node->dataset) {
        uint64_t cursor = 0;
        do {
            cursor = cache_scan(keyspace->cache, cursor, 64, add_entry, &summary.digest);
        } while (cursor);
    }
    return summary;
}

void insight_forget_outcomes(struct host *host) {
    if (host->partition) sessions_age(&host->partition->sessions, NEVER_US);
}
