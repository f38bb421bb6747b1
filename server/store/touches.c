#include "server/store/array.h"
#include "server/store/pool.h"

enum {
    MIN_KEPT = 128,
    MAX_LISTED = STAMP_MASK,
    MAX_LAG = STAMP_MASK - MAX_STAMPED_COUNT,
    SURVEY_SLICE = 4096,
    FETCH_AHEAD = 16,
};

/* More than is asked for, so that some can go before the list must be refilled. */
static size_t kept_count(const struct touches *touches) {
    return MAX(touches->most_asked * 3 / 2, MIN_KEPT);
}

/* A short list takes ties too, or a cache whose counts are all alike would run out of them. */
static void set_admission(struct touches *touches) {
    touches->admission = MAX(touches->floor + (touches->length >= kept_count(touches)), 1);
}

static void stamp(const struct touches *touches, struct entry *entry, uint64_t count) {
    entry->is_listed = false;
    entry->touches = (touches->base + MIN(count, MAX_STAMPED_COUNT)) & STAMP_MASK;
}

static void put_in_list(struct cache *cache, size_t place, struct listed_count listed) {
    struct entry *entry = entry_at(cache->table.slabs, listed.handle);
    cache->touches.list[place] = listed;
    entry->is_listed = true;
    entry->touches = place & STAMP_MASK;
}

void touches_unlist(struct cache *cache, struct entry *entry) {
    struct touches *touches = &cache->touches;
    size_t place = entry->touches;
    uint64_t count = touches->list[place].count;
    put_in_list(cache, place, touches->list[--touches->length]);
    stamp(touches, entry, count);
    set_admission(touches);
}

static size_t count_above(const struct touches *touches, uint64_t count) {
    size_t above = 0;
    for (size_t i = 0; i < touches->length; i++) above += touches->list[i].count > count;
    return above;
}

/* The `wanted` highest of the list are those above `count`, and `ties` of those that equal it. */
struct cut {
    uint64_t count;
    size_t ties;
};

/* Bisects on the count, since sorting the list would mean a write to every entry in it. */
static struct cut cut_at(const struct touches *touches, size_t wanted) {
    uint64_t low = touches->floor, high = low;
    for (size_t i = 0; i < touches->length; i++) high = MAX(high, touches->list[i].count);
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (count_above(touches, middle) > wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return (struct cut){low, wanted - count_above(touches, low)};
}

static bool makes_cut(struct cut *cut, uint64_t count) {
    if (count != cut->count || cut->ties == 0) return count > cut->count;
    cut->ties--;
    return true;
}

static void drop_below(struct cache *cache, struct cut cut) {
    struct touches *touches = &cache->touches;
    const struct slabs *slabs = cache->table.slabs;
    size_t length = touches->length;
    touches->length = 0;
    for (size_t i = 0; i < length; i++) {
        if (i + FETCH_AHEAD < length)
            prefetch(entry_at(slabs, touches->list[i + FETCH_AHEAD].handle));
        struct listed_count listed = touches->list[i];
        if (makes_cut(&cut, listed.count))
            put_in_list(cache, touches->length++, listed);
        else
            stamp(touches, entry_at(slabs, listed.handle), listed.count);
    }
}

/* Counts that are too high for a stamp stay in the list, however many they are. */
static void raise_floor(struct cache *cache) {
    struct touches *touches = &cache->touches;
    struct cut cut = cut_at(touches, kept_count(touches));
    if (cut.count > MAX_STAMPED_COUNT) cut = (struct cut){MAX_STAMPED_COUNT, 0};
    drop_below(cache, cut);
    touches->floor = (uint32_t)cut.count;
    touches->highest_floor = MAX(touches->highest_floor, touches->floor);
    touches->crowded_length = 2 * touches->length;
}

void touches_set(struct cache *cache, struct entry *entry, uint64_t count) {
    struct touches *touches = &cache->touches;
    if (entry->is_listed) touches_unlist(cache, entry);
    if (count < MAX(touches->admission, 1) || touches->length == MAX_LISTED) {
        stamp(touches, entry, count);
        return;
    }
    if (touches->length == touches->capacity)
        touches->list = array_make_room(touches->list, touches->capacity++, sizeof *touches->list);
    put_in_list(cache, touches->length++,
                (struct listed_count){count, order_handle(&cache->order, entry)});
    if (touches->length >= MAX(2 * kept_count(touches), touches->crowded_length))
        raise_floor(cache);
    set_admission(touches);
}

static void start_survey(struct touches *touches) {
    touches->is_surveying = true;
    touches->survey_cursor = touches->surveyed_lag = 0;
}

static void survey_entry(void *context, const struct entry *entry) {
    struct cache *cache = context;
    if (!entry->is_listed)
        touches_set(cache, (struct entry *)entry, touches_get(&cache->touches, entry));
}

bool touches_survey(struct cache *cache) {
    struct touches *touches = &cache->touches;
    if (!touches->is_surveying) return false;
    touches->survey_cursor =
        cache_scan(cache, touches->survey_cursor, SURVEY_SLICE, survey_entry, cache);
    if (touches->survey_cursor) return true;
    touches->is_surveying = touches->is_refilling = false;
    touches->lag = touches->surveyed_lag;
    return false;
}

void cache_reset_touches(struct cache *cache) {
    struct touches *touches = &cache->touches;
    uint32_t step = touches->highest_floor;
    /* Only if hundreds of entries got millions of touches each with no tick between. */
    if (touches->lag + step > MAX_LAG) {
        start_survey(touches);
        while (touches_survey(cache)) continue;
        step = touches->highest_floor;
    }
    touches->base = (touches->base + step) & STAMP_MASK;
    for (size_t i = 0; i < touches->length; i++)
        stamp(touches, entry_at(cache->table.slabs, touches->list[i].handle), 0);
    touches->length = touches->crowded_length = touches->floor = touches->highest_floor = 0;
    touches->is_refilling = false;
    touches->lag += step;
    touches->surveyed_lag += step;
    touches->version++;
    set_admission(touches);
    if (touches->lag >= MAX_STAMPED_COUNT && !touches->is_surveying) start_survey(touches);
}

static bool list_has(const struct cache *cache, size_t wanted) {
    const struct touches *touches = &cache->touches;
    if (touches->length == cache->table.count) return true;
    return !touches->is_refilling && (touches->length >= wanted || touches->floor == 0);
}

static void refill(struct cache *cache) {
    struct touches *touches = &cache->touches;
    if (!touches->is_refilling) {
        touches->is_refilling = true;
        touches->floor = 0;
        set_admission(touches);
        start_survey(touches);
    }
    touches_survey(cache);
}

static int hotter_first(const void *left, const void *right) {
    uint64_t left_touches = ((const struct hot_entry *)left)->touches;
    uint64_t right_touches = ((const struct hot_entry *)right)->touches;
    return (left_touches < right_touches) - (left_touches > right_touches);
}

bool cache_hottest(struct cache *cache, struct hot_entry *hottest, size_t *count) {
    struct touches *touches = &cache->touches;
    touches->most_asked = MAX(touches->most_asked, *count);
    set_admission(touches);
    if (!list_has(cache, *count)) refill(cache);
    if (!list_has(cache, *count)) return false;

    struct cut cut = cut_at(touches, *count);
    *count = 0;
    for (size_t i = 0; i < touches->length; i++) {
        struct listed_count listed = touches->list[i];
        if (makes_cut(&cut, listed.count))
            hottest[(*count)++] =
                (struct hot_entry){entry_at(cache->table.slabs, listed.handle), listed.count};
    }
    if (*count) qsort(hottest, *count, sizeof *hottest, hotter_first);
    return true;
}

uint64_t cache_touches(const struct cache *cache, const struct entry *entry) {
    return touches_get(&cache->touches, entry);
}

void cache_set_touches(struct cache *cache, struct entry *entry, uint64_t touches) {
    cache->touches.version++;
    touches_set(cache, entry, touches);
}

uint64_t cache_touches_version(const struct cache *cache) {
    return cache->touches.version;
}
