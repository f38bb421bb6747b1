/* Small numbers for a cache's entries. An entry keeps its number however it is moved or
 * overwritten, and each finds the other in constant time.
 *
 * The lowest vacant number is given first, except that those vacated since the last pool_tidy come
 * back in reverse. So undoing changes, newest first, gives each entry its old number.
 *
 * The entry itself pays nothing: its number lies in an array beside its page. */
#pragma once

#include "server/store/cache.h"

enum { ROSTER_BLOCK = 1024, ROSTER_WORDS = ROSTER_BLOCK / 64 };

/* A handle, a number, and a little for the masks. */
enum { ROSTER_BYTES_EACH = 9 };

#define NO_NUMBER UINT32_MAX

struct roster;

/* A cache has at most one, which must be closed before the cache is cleared or closed. Closing
 * takes constant time. */
struct roster *roster_open(struct cache *cache);
void roster_close(struct roster *roster);

/* The entry must have no number yet. */
uint32_t roster_enter(struct roster *roster, const struct entry *entry);
/* Call this before a numbered entry is removed. */
void roster_remove(struct roster *roster, uint32_t number);

/* NO_NUMBER if the entry has none, or the key is absent. */
uint32_t roster_number(const struct roster *roster, const struct entry *entry);
uint32_t roster_find(const struct roster *roster, struct cache_key key);

/* The number must be taken. */
struct entry *roster_entry(const struct roster *roster, uint32_t number);

/* Block b has the ROSTER_BLOCK numbers from b * ROSTER_BLOCK. Those past the count are vacant. */
size_t roster_block_count(const struct roster *roster);
/* ROSTER_WORDS words, with a bit for each number that is taken, or NULL if none is. */
const uint64_t *roster_taken(const struct roster *roster, size_t block);
