/* How often each promise about copies, loads and events was put to the test. A check that never has
 * anything to judge proves nothing, so a long run fails if a count stays 0. */
#pragma once

enum evidence {
    EVIDENCE_HIT_BY_KEYS,
    EVIDENCE_HIT_BY_PREFIX,
    EVIDENCE_HIT_BY_TTL,
    EVIDENCE_HIT_THROUGH_FOLLOWER,
    EVIDENCE_HIT_AFTER_OWN_WRITE,
    EVIDENCE_STALE_HIT,
    EVIDENCE_TRACKED_COPY,
    EVIDENCE_TRACKED_NOTICE,
    EVIDENCE_TRACKED_FLUSH,
    EVIDENCE_STORED_FILL,
    EVIDENCE_FILL_AFTER_FAILOVER,
    EVIDENCE_OVERTAKEN_FILL,
    EVIDENCE_WOKEN_SLEEPER,
    EVIDENCE_EVENT,
    EVIDENCE_EVENT_AFTER_FAILOVER,
    EVIDENCE_MISSED_EVENTS,
    EVIDENCE_COUNT,
};

static inline const char *evidence_name(enum evidence evidence) {
    static const char *const names[EVIDENCE_COUNT] = {
        [EVIDENCE_HIT_BY_KEYS] = "near hits, tracked by keys",
        [EVIDENCE_HIT_BY_PREFIX] = "near hits, tracked by prefix",
        [EVIDENCE_HIT_BY_TTL] = "near hits, by TTL alone",
        [EVIDENCE_HIT_THROUGH_FOLLOWER] = "near hits through a follower",
        [EVIDENCE_HIT_AFTER_OWN_WRITE] = "near hits after the client's own write",
        [EVIDENCE_STALE_HIT] = "near hits on a replaced value",
        [EVIDENCE_TRACKED_COPY] = "tracked copies",
        [EVIDENCE_TRACKED_NOTICE] = "tracked copies voided by key",
        [EVIDENCE_TRACKED_FLUSH] = "tracked copies voided all at once",
        [EVIDENCE_STORED_FILL] = "stored fills",
        [EVIDENCE_FILL_AFTER_FAILOVER] = "fills stored after a failover",
        [EVIDENCE_OVERTAKEN_FILL] = "overtaken fills",
        [EVIDENCE_WOKEN_SLEEPER] = "fetches that waited for a load",
        [EVIDENCE_EVENT] = "events",
        [EVIDENCE_EVENT_AFTER_FAILOVER] = "events that went on after a failover",
        [EVIDENCE_MISSED_EVENTS] = "warnings of missed events",
    };
    return names[evidence];
}
