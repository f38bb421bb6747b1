/* The generational policy, which docs/generations.md explains: generations.c decides by use, ages.c
 * by time, and changes.c tells the leader what they decided. */
#pragma once

#include "server/store/ghost.h"
#include "server/store/order.h"

struct generations {
    double young_share; /* of the capacity: YOUNG gives the victims while it is this large */
    /* The capacity, as the policy and the last eviction tell it. One of the two binds. */
    uint64_t full_count, full_bytes;
    bool is_bound_by_count;
    struct tally young_target, nursery_limit; /* these follow from the above */
    struct ghost ghost;
};

struct ages {
    uint64_t now_ms, burst_mark_ms;
    uint64_t marks_ms[MAX_AGE_MARKS]; /* when each of the AGE_MARKS was set, oldest first */
    size_t mark_count;
};

/* Hashes, since their entries may move or go before they are taken. */
struct generation_changes {
    uint64_t *hashes;
    size_t taken, count, capacity;
    bool has_overflowed, is_scanning;
    uint64_t scan_cursor;
};

/* Follows a change of cache->policy. */
void generations_adopt_policy(struct cache *cache);

/* For an entry that has just joined the nursery. */
void generations_welcome(struct cache *cache, struct entry *entry, uint64_t hash);
void generations_count_hit(struct cache *cache, struct entry *entry);
struct entry *generations_victim(struct cache *cache);

/* Ends the burst of the nursery's oldest entry. There must be one. */
void generations_graduate(struct cache *cache);
/* Moves a promoted entry from YOUNG to MIDDLE. */
void generations_leave_trial(struct cache *cache, struct entry *entry);
/* The rank for an entry whose generation is given from outside. */
enum rank generations_rank(unsigned generation);

/* True if more is waiting. */
bool ages_tick(struct cache *cache, uint64_t now_ms);

void changes_note(struct cache *cache, const struct entry *entry);
void changes_close(struct generation_changes *changes);
