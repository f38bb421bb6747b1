/* Counts the work and the memory of one run of a script, and stops it at its budget.
 *
 * A unit of work is about 10 ns. Instructions, allocated bytes and loops in the libraries are all
 * charged. One instruction can walk a whole string, table or stack (`a < b`, `f(...)`), and Lua
 * does not tell which one does. So the price of every instruction rises with the largest of these
 * that the run has made.
 *
 * That overcharges a long script. A run with a deadline uses the count only to know when to look at
 * the clock, and to refuse a step that could not end in time.
 *
 * Counting instructions halves their speed. So a run with a deadline leaves them to the thread's
 * watchdog, if there is one, for as long as their price is low. */
#pragma once

#include <lua.h>
#include <stdint.h>

#include "proto/base/common.h"
#include "proto/base/slice.h"
#include "server/script/spares.h"

enum {
    METER_WORK_PER_US = 100,
    METER_FEW_VALUES = 8,
    METER_WORK_PER_REMAINDER = 500 /* 1e308 % 1e-308 */
};

struct meter_budget {
    uint64_t work;
    size_t memory_bytes; /* beyond what the interpreter held at the start */
};

struct meter {
    lua_State *lua;
    enum meter_state { METER_RUNNING, METER_OUT_OF_WORK, METER_OUT_OF_MEMORY } state;
    uint64_t work, max_work, review_work;
    uint64_t (*clock_us)(void); /* NULL unless the run has a deadline */
    uint64_t deadline_us;
    size_t used_bytes, max_bytes;
    /* What long strings and large blocks add to the price of an instruction. */
    uint64_t standing_price, block_price;
    struct slice unweighed; /* the newest long string */
    int stride;             /* instructions from one call of the hook to the next; 0 for no hook */
    uint64_t max_watched_price; /* above it, the watchdog is not enough */
    const void *last_resized, *string_table;
    struct spares spares;
};

/* Makes `meter->lua`, with no libraries. The meter must not move. */
void meter_open(struct meter *meter);
void meter_close(struct meter *meter);

/* `standing_price` is for what the script brings to the run, such as its long constants. */
void meter_start(struct meter *meter, struct meter_budget budget, uint64_t standing_price);
void meter_finish(struct meter *meter);

/* Lua heeds the watchdog only at a jump or a call, and a script may have neither from its start to
 * its end. This is the highest price at which that stretch is still short. */
uint64_t meter_max_watched_price(struct slice source);

/* Takes the place of this run's work budget. */
void meter_set_deadline(struct meter *meter, uint64_t (*clock_us)(void), uint64_t deadline_us,
                        uint64_t max_watched_price);

/* Gives the calling thread a watchdog. `watch` gets each meter whose deadline is set, and NULL when
 * its run ends. From the deadline until then, it must keep calling meter_alert, as Lua can miss one
 * call. That is safe in a signal handler on the same thread. */
void meter_use_watchdog(void (*watch)(struct meter *meter));
void meter_alert(struct meter *meter);

/* The most that one step over any of the run's values may cost. */
uint64_t meter_price(struct meter *meter);

/* Returns only if there is a deadline, and time for the work before it. Otherwise it raises a Lua
 * error, as will every later instruction and charge of this run. */
void meter_review(struct meter *meter, uint64_t coming_work);

static inline struct meter *meter_of(lua_State *lua) {
    return *(struct meter **)lua_getextraspace(lua);
}

/* Under the watchdog the price is low, so a call over a few values needs no charge. */
static inline bool meter_is_quick_call(const struct meter *meter, int value_count) {
    return meter->stride == 0 && value_count <= METER_FEW_VALUES;
}

/* Does not return if the run is over its budget. */
static inline void meter_charge(struct meter *meter, uint64_t work) {
    meter->work += MIN(work, meter->max_work);
    if (UNLIKELY(meter->work >= meter->review_work || meter->state != METER_RUNNING))
        meter_review(meter, work);
}
