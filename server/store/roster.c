#include "server/store/roster.h"

#include "proto/base/buffer.h"
#include "server/store/array.h"
#include "server/store/pool.h"

struct block {
    size_t count;
    uint64_t taken[ROSTER_WORDS];
    uint32_t handles[ROSTER_BLOCK]; /* NO_HANDLE where vacant */
};

struct roster {
    struct cache *cache;
    struct shelf blocks;
    uint64_t *full_blocks;  /* a bit for each */
    size_t word_count;      /* of those */
    size_t first_open_word; /* those below have all their bits set */

    struct buffer vacated; /* a stack of numbers */
    uint64_t tidy_count;   /* the pool's, when that was begun */
};

struct roster *roster_open(struct cache *cache) {
    cache->roster = must_allocate_zeroed(1, sizeof *cache->roster);
    cache->roster->cache = cache;
    cache->pool->roster_count++;
    return cache->roster;
}

void roster_close(struct roster *roster) {
    struct pool *pool = roster->cache->pool;
    if (--pool->roster_count == 0) shelf_discard(&pool->slabs.numbers, pool);
    shelf_discard(&roster->blocks, pool);
    roster->cache->roster = NULL;
    free(roster->full_blocks);
    buffer_free(&roster->vacated);
    free(roster);
}

static uint64_t bit_of(size_t place) {
    return (uint64_t)1 << place % 64;
}

/* There must be one. */
static size_t first_clear_bit(const uint64_t *words, size_t from_word) {
    while (words[from_word] == UINT64_MAX) from_word++;
    return 64 * from_word + (size_t)__builtin_ctzll(~words[from_word]);
}

static size_t first_open_block(struct roster *roster) {
    if (roster->word_count == 0 || roster->full_blocks[roster->word_count - 1]) {
        roster->full_blocks =
            array_make_room(roster->full_blocks, roster->word_count, sizeof(uint64_t));
        roster->full_blocks[roster->word_count++] = 0;
    }
    size_t block = first_clear_bit(roster->full_blocks, roster->first_open_word);
    roster->first_open_word = block / 64;
    return block;
}

static struct block *block_of(const struct roster *roster, uint32_t number) {
    return shelf_get(&roster->blocks, number / ROSTER_BLOCK);
}

static void pair(struct roster *roster, uint32_t number, uint32_t handle) {
    struct slabs *slabs = &roster->cache->pool->slabs;
    uint32_t *numbers = shelf_get(&slabs->numbers, handle >> SLOT_INDEX_BITS);
    if (!numbers) {
        size_t slots = slabs->classes[slabs_page_of(slabs, handle)->class_index].slots_per_page;
        numbers = shelf_add(&slabs->numbers, handle >> SLOT_INDEX_BITS, slots * sizeof *numbers);
    }
    numbers[handle % MAX_SLOTS_PER_PAGE] = number;
    block_of(roster, number)->handles[number % ROSTER_BLOCK] = handle;
}

/* NULL if no entry of its page has had a number. */
static const uint32_t *beside_slot(const struct roster *roster, uint32_t handle) {
    const struct slabs *slabs = &roster->cache->pool->slabs;
    const uint32_t *numbers = shelf_get(&slabs->numbers, handle >> SLOT_INDEX_BITS);
    return numbers ? &numbers[handle % MAX_SLOTS_PER_PAGE] : NULL;
}

/* What lies beside a slot may be left from an earlier entry, so the roster must agree with it. */
static uint32_t number_of(const struct roster *roster, uint32_t handle) {
    const uint32_t *number = beside_slot(roster, handle);
    const struct block *block = number ? block_of(roster, *number) : NULL;
    return LIKELY(block && block->handles[*number % ROSTER_BLOCK] == handle) ? *number : NO_NUMBER;
}

void roster_prefetch(const struct roster *roster, const struct cache_key *keys, size_t count) {
    const uint32_t *numbers[PREFETCH_BATCH];
    for (size_t i = 0; i < count; i++) {
        const uint32_t *handle = table_find(&roster->cache->table, keys[i]);
        numbers[i] = handle ? beside_slot(roster, *handle) : NULL;
        prefetch(numbers[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const struct block *block = numbers[i] ? block_of(roster, *numbers[i]) : NULL;
        if (block) prefetch(&block->handles[*numbers[i] % ROSTER_BLOCK]);
    }
}

static uint32_t handle_of(const struct roster *roster, const struct entry *entry) {
    const struct table *table = &roster->cache->table;
    return *table_locate(table, entry_hash(entry, table->seed), entry);
}

static struct buffer *lately_vacated(struct roster *roster) {
    if (roster->tidy_count != roster->cache->pool->tidy_count) buffer_clear(&roster->vacated);
    roster->tidy_count = roster->cache->pool->tidy_count;
    return &roster->vacated;
}

static uint32_t pick_number(struct roster *roster) {
    struct buffer *vacated = lately_vacated(roster);
    uint32_t number;
    if (vacated->length) {
        vacated->length -= sizeof number;
        memcpy(&number, vacated->bytes + vacated->length, sizeof number);
        return number;
    }
    size_t at = first_open_block(roster);
    const struct block *block = shelf_get(&roster->blocks, at);
    return (uint32_t)(at * ROSTER_BLOCK + (block ? first_clear_bit(block->taken, 0) : 0));
}

uint32_t roster_enter(struct roster *roster, const struct entry *entry) {
    uint32_t number = pick_number(roster);
    size_t at = number / ROSTER_BLOCK, place = number % ROSTER_BLOCK;
    struct block *block = shelf_get(&roster->blocks, at);
    if (!block) block = shelf_add(&roster->blocks, at, sizeof *block);
    block->taken[place / 64] |= bit_of(place);
    if (++block->count == ROSTER_BLOCK) roster->full_blocks[at / 64] |= bit_of(at);
    pair(roster, number, handle_of(roster, entry));
    return number;
}

void roster_remove(struct roster *roster, uint32_t number) {
    size_t at = number / ROSTER_BLOCK, place = number % ROSTER_BLOCK;
    struct block *block = block_of(roster, number);
    block->handles[place] = NO_HANDLE;
    block->taken[place / 64] &= ~bit_of(place);
    roster->full_blocks[at / 64] &= ~bit_of(at);
    roster->first_open_word = MIN(roster->first_open_word, at / 64);
    if (--block->count == 0) shelf_remove(&roster->blocks, at);
    memcpy(buffer_extend(lately_vacated(roster), sizeof number), &number, sizeof number);
}

void roster_relocate(struct roster *roster, uint32_t former_handle, uint32_t handle) {
    uint32_t number = number_of(roster, former_handle);
    if (number != NO_NUMBER) pair(roster, number, handle);
}

uint32_t roster_number(const struct roster *roster, const struct entry *entry) {
    return number_of(roster, handle_of(roster, entry));
}

uint32_t roster_find(const struct roster *roster, struct cache_key key) {
    const uint32_t *handle = table_find(&roster->cache->table, key);
    return handle ? number_of(roster, *handle) : NO_NUMBER;
}

struct entry *roster_entry(const struct roster *roster, uint32_t number) {
    return entry_at(&roster->cache->pool->slabs,
                    block_of(roster, number)->handles[number % ROSTER_BLOCK]);
}

size_t roster_block_count(const struct roster *roster) {
    return roster->blocks.length;
}

const uint64_t *roster_taken(const struct roster *roster, size_t block) {
    const struct block *found = shelf_get(&roster->blocks, block);
    return found ? found->taken : NULL;
}
