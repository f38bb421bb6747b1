#include "server/script/meter.h"

#include "proto/base/memory.h"

enum {
    WORK_PER_STRIDE = 100,
    WORK_PER_REVIEW = 2000,
    TIMED_STRIDE = 200, /* the slowest instructions on numbers take microseconds */
    WORK_PER_TIMED_STRIDE = 50000,
    MAX_UNWATCHED_WORK = 500000,
    WORK_PER_ALLOCATION = 2,
    ALLOCATED_BYTES_PER_WORK = 16,
    STRING_BYTES_PER_PRICE = 64,
    BLOCK_BYTES_PER_PRICE = 1024,
    USUAL_STACK_BYTES = 4096,
    STRING_HEADER_BYTES = 32, /* at most */
    LONG_STRING_BYTES = 128,
};

/* It belongs to the thread, as the signal behind it does. */
static _Thread_local void (*watchdog)(struct meter *meter);

static void on_stride(lua_State *lua, lua_Debug *where);

static void set_stride(struct meter *meter, int stride) {
    meter->stride = stride;
    lua_sethook(meter->lua, on_stride, stride ? LUA_MASKCOUNT : 0, stride);
}

/* Lua orders strings with a call to strcoll for each NUL in them. */
__attribute__((noinline)) static void weigh_string(struct meter *meter) {
    struct slice string = meter->unweighed;
    uint64_t price = string.length / STRING_BYTES_PER_PRICE;
    if (memchr(string.bytes, '\0', string.length))
        for (size_t i = 0; i < string.length; i++) price += !string.bytes[i];
    meter->standing_price = MAX(meter->standing_price, price);
    meter->unweighed.length = 0;
}

uint64_t meter_price(struct meter *meter) {
    if (meter->unweighed.length) weigh_string(meter);
    return 1 + meter->standing_price + meter->block_price;
}

static int fitting_stride(struct meter *meter) {
    uint64_t price = meter_price(meter);
    if (price <= meter->max_watched_price) return 0;
    if (meter->clock_us) return (int)MAX(MIN(WORK_PER_TIMED_STRIDE / price, TIMED_STRIDE), 1);
    return price == 1 ? WORK_PER_STRIDE : (int)MAX(WORK_PER_STRIDE / price, 1);
}

static void on_stride(lua_State *lua, lua_Debug *where) {
    (void)where;
    struct meter *meter = meter_of(lua);
    if (meter->clock_us)
        meter_review(meter, meter_price(meter));
    else
        meter_charge(meter, (uint64_t)meter->stride * meter_price(meter));
    int stride = fitting_stride(meter);
    if (stride != meter->stride) set_stride(meter, stride);
}

/* Has the hook called before the next instruction. The stride that is cut short counts in full. */
static void interrupt(struct meter *meter) {
    if (meter->stride == 1) return;
    meter->work += WORK_PER_STRIDE;
    set_stride(meter, 1);
}

void meter_review(struct meter *meter, uint64_t coming_work) {
    if (meter->state == METER_RUNNING && meter->clock_us &&
        meter->clock_us() + coming_work / METER_WORK_PER_US < meter->deadline_us) {
        /* A large step is followed by another look. */
        meter->review_work = meter->work + (coming_work < WORK_PER_REVIEW ? WORK_PER_REVIEW : 0);
        return;
    }
    if (meter->state == METER_RUNNING) meter->state = METER_OUT_OF_WORK;
    interrupt(meter);
    lua_pushnil(meter->lua);
    lua_error(meter->lua);
}

static uint64_t work_of_growth(size_t bytes) {
    return WORK_PER_ALLOCATION + bytes / ALLOCATED_BYTES_PER_WORK;
}

static void charge_growth(struct meter *meter, const char *block, size_t bytes, bool is_string) {
    meter->work += work_of_growth(bytes);
    if (bytes < LONG_STRING_BYTES) return;
    if (is_string) {
        /* Lua has yet to fill it. Its last byte is a NUL. */
        meter->unweighed =
            (struct slice){block + STRING_HEADER_BYTES, bytes - STRING_HEADER_BYTES - 1};
        uint64_t price_if_all_nuls = 2 * bytes + meter->block_price;
        if (price_if_all_nuls > meter->max_watched_price) interrupt(meter);
    } else if (bytes / BLOCK_BYTES_PER_PRICE > meter->block_price) {
        meter->block_price = bytes / BLOCK_BYTES_PER_PRICE;
        interrupt(meter);
    }
}

/* For a new block, Lua passes its type as the old size. */
__attribute__((noinline)) static void *resize(struct meter *meter, void *block, size_t old_size,
                                              size_t bytes) {
    size_t old_bytes = block ? old_size : 0;
    bool is_string_table = block && block == meter->string_table;
    bool is_charged = bytes > old_bytes && !is_string_table;
    if (is_charged && meter->used_bytes + (bytes - old_bytes) > meter->max_bytes) {
        if (meter->state == METER_RUNNING) meter->state = METER_OUT_OF_MEMORY;
        interrupt(meter);
        return NULL;
    }
    void *resized = spares_resize(&meter->spares, block, bytes);
    if (!resized) out_of_memory(bytes);
    meter->used_bytes += bytes - old_bytes;
    if (old_bytes) meter->last_resized = resized;
    if (is_string_table) {
        meter->string_table = resized;
        meter->max_bytes += bytes - old_bytes;
    }
    if (is_charged) charge_growth(meter, resized, bytes, !old_bytes && old_size == LUA_TSTRING);
    return resized;
}

/* Small blocks, from and to the spares, take the short way. */
static void *allocate(void *context, void *block, size_t old_size, size_t bytes) {
    struct meter *meter = context;
    if (UNLIKELY(meter->unweighed.length)) weigh_string(meter);
    if (!bytes) {
        if (!block) return NULL;
        meter->used_bytes -= old_size;
        spares_release(&meter->spares, block, old_size);
        return NULL;
    }
    bool is_usual =
        !block && bytes < LONG_STRING_BYTES && meter->used_bytes + bytes <= meter->max_bytes;
    void *spare = is_usual ? spares_take(&meter->spares, bytes) : NULL;
    if (!spare) return resize(meter, block, old_size, bytes);
    meter->used_bytes += bytes;
    meter->work += work_of_growth(bytes);
    return spare;
}

/* All scripts share Lua's table of short strings, so the one that happens to grow it must not pay.
 * It is the only block that making strings resizes. */
static void find_string_table(struct meter *meter) {
    lua_gc(meter->lua, LUA_GCSTOP);
    meter->last_resized = NULL;
    for (int i = 0; !meter->last_resized; i++) {
        lua_pushfstring(meter->lua, "%d", i);
        lua_pop(meter->lua, 1);
    }
    meter->string_table = meter->last_resized;
    lua_gc(meter->lua, LUA_GCRESTART);
}

static void lift_budget(struct meter *meter) {
    meter->max_work = meter->review_work = UINT64_MAX / 4;
    meter->clock_us = NULL;
    meter->max_watched_price = 0;
    meter->max_bytes = SIZE_MAX / 4;
}

void meter_open(struct meter *meter) {
    *meter = (struct meter){.stride = 1}; /* as there is no interpreter to interrupt yet */
    lift_budget(meter);
    meter->lua = lua_newstate(allocate, meter);
    *(struct meter **)lua_getextraspace(meter->lua) = meter;
    find_string_table(meter);
}

void meter_close(struct meter *meter) {
    lua_close(meter->lua);
    spares_free(&meter->spares);
}

void meter_start(struct meter *meter, struct meter_budget budget, uint64_t standing_price) {
    meter->state = METER_RUNNING;
    meter->work = meter->block_price = meter->unweighed.length = 0;
    meter->standing_price = standing_price;
    meter->max_work = meter->review_work = budget.work;
    meter->max_bytes = meter->used_bytes + budget.memory_bytes;
    set_stride(meter, fitting_stride(meter));
}

/* An instruction that can be slow takes more than a byte of source. */
uint64_t meter_max_watched_price(struct slice source) {
    uint64_t work = 0;
    for (size_t i = 0; i < source.length; i++)
        if (source.bytes[i] == '%') work += METER_WORK_PER_REMAINDER;
    return work < MAX_UNWATCHED_WORK ? (MAX_UNWATCHED_WORK - work) / (source.length + 1) : 0;
}

void meter_use_watchdog(void (*watch)(struct meter *meter)) {
    watchdog = watch;
}

void meter_alert(struct meter *meter) {
    lua_sethook(meter->lua, on_stride, LUA_MASKCOUNT, 1);
}

void meter_set_deadline(struct meter *meter, uint64_t (*clock_us)(void), uint64_t deadline_us,
                        uint64_t max_watched_price) {
    meter->clock_us = clock_us;
    meter->deadline_us = deadline_us;
    meter->max_watched_price = watchdog ? max_watched_price : 0;
    meter->max_work = UINT64_MAX / 4;
    meter->review_work = meter->work + WORK_PER_REVIEW;
    set_stride(meter, fitting_stride(meter));
    if (meter->max_watched_price) watchdog(meter);
}

void meter_finish(struct meter *meter) {
    if (meter->max_watched_price) watchdog(NULL);
    if (meter->unweighed.length) weigh_string(meter);
    lift_budget(meter);
    /* A stack that stayed large would be free of charge for the next run. */
    if (meter->block_price > USUAL_STACK_BYTES / BLOCK_BYTES_PER_PRICE) lua_resetthread(meter->lua);
}
