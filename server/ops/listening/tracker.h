/* Which clients hold copies of which keys, on the leader. It turns effects into notices for them.
 *
 * A key is forgotten once its change is announced. Past a limit, the keys that were read
 * longest ago are announced as if they had changed. */
#pragma once

#include "proto/base/list.h"
#include "server/ops/listening/notices.h"
#include "server/store/cache.h"

#define DEFAULT_TRACKING_BYTES (64 * MIB)

/* What one batch may tell all clients together, which grows as keys times clients. Past it, those
 * who have more to hear are told to drop every copy. */
#define MAX_FAN_OUT_BYTES (16 * MIB)

struct tracker;

/* A zeroed one wants nothing. */
struct tracked_client {
    struct notices news; /* the caller takes them */

    /* The tracker's own. */
    uint64_t handle;
    struct interest interest;
    uint64_t read_caches; /* a bit for each, though several caches share a bit */
    struct list in_news;
};

struct tracker_stats {
    uint64_t clients, keys, prefixes, used_bytes;
    uint64_t items; /* pairs of a key and a client, which may have gone */
};

/* The seed is the dataset's. */
struct tracker *tracker_open(uint64_t hash_seed, uint64_t max_bytes);

/* No client may still want anything. */
void tracker_close(struct tracker *tracker);

/* Copies the interest. With one that wants nothing, the client is forgotten and may be freed. */
void tracker_set_interest(struct tracker *tracker, struct tracked_client *client,
                          const struct interest *interest);

bool tracker_has_clients(const struct tracker *tracker);

/* Between these two, `author` (which may be NULL) runs commands that append to `effects`. */
void tracker_begin(struct tracker *tracker, const struct columns *effects,
                   struct tracked_client *author);
void tracker_end(struct tracker *tracker);

/* Announces the effects so far, which must be beyond a rollback. */
void tracker_catch_up(struct tracker *tracker);

/* The author reads these keys. */
void tracker_note_reads(struct tracker *tracker, uint64_t cache_id, const struct cache_key *keys,
                        size_t count);

void tracker_void_all(struct tracker *tracker, struct tracked_client *client);

/* A client whose news have grown since it was last returned, or NULL. */
struct tracked_client *tracker_next_with_news(struct tracker *tracker);

/* Sets the limit, or 0 for none, and announces a slice of the keys past it. True if more wait. */
bool tracker_limit_keys(struct tracker *tracker, uint64_t max_keys);

/* A slice of upkeep. True if more is waiting. */
bool tracker_tidy(struct tracker *tracker);

struct tracker_stats tracker_stats(const struct tracker *tracker);
