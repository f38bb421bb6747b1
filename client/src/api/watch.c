/* A watch keeps one ZC.EVENTS in flight on a connection of its own, until a page of events waits
 * for the caller. So the next page travels while the caller reads this one. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "client/src/api/client.h"
#include "client/src/io/system.h"
#include "proto/base/bounds.h"

/* Short, since closing waits for the poll. */
#define POLL_MS 200
#define TEXT_OF(number) #number
#define DIGITS_OF(macro) TEXT_OF(macro)

#define MAX_WAIT_MS ((uint64_t)1 << 40)

enum { MAX_CURSOR_BYTES = 128 };

/* The events' bytes follow them. */
struct event_page {
    size_t count, taken;
    zc_event events[];
};

struct zc_watch {
    zc_client *client;
    zc_bytes prefix;
    bool with_values;
    struct event_page *current; /* the caller's alone */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t poll_ended;
    bool is_polling, is_closing;
    char cursor[MAX_CURSOR_BYTES];
    struct event_page *arrived;
    zc_status failure;
    char cause[KIB];

    char prefix_bytes[];
};

static bool read_event(const zc_result *item, zc_event *event) {
    static const char *const names[] = {
        [ZC_EVENT_PUT] = "put",     [ZC_EVENT_DELETE] = "delete", [ZC_EVENT_EXPIRE] = "expire",
        [ZC_EVENT_EVICT] = "evict", [ZC_EVENT_CLEAR] = "clear",   [ZC_EVENT_MISSED] = "missed"};
    if (item->item_count == 0 || item->items[0].type != ZC_BYTES) return false;
    for (size_t kind = 0; kind < COUNT_OF(names); kind++) {
        if (strcmp(item->items[0].bytes.data, names[kind]) != 0) continue;
        *event = (zc_event){.kind = (zc_event_kind)kind};
        if (item->item_count > 1) event->key = item->items[1].bytes;
        event->has_value = item->item_count > 2;
        if (event->has_value) event->value = item->items[2].bytes;
        return true;
    }
    return false;
}

static char *move_bytes(zc_bytes *bytes, char *room) {
    if (bytes->length) memcpy(room, bytes->data, bytes->length);
    bytes->data = room;
    room[bytes->length] = '\0';
    return room + bytes->length + 1;
}

static zc_status refuse_answer(void) {
    return fail_with(ZC_REFUSED, "the node's answer to ZC.EVENTS is not a page of events");
}

static zc_status copy_page(const zc_result *events, struct event_page **copy) {
    size_t count = events->item_count, size = sizeof **copy + count * (sizeof(zc_event) + 2);
    for (size_t i = 0; i < count; i++)
        for (size_t part = 1; part < events->items[i].item_count; part++)
            size += events->items[i].items[part].bytes.length;
    struct event_page *page = malloc(size);
    if (!page) return fail_for_resources();

    *page = (struct event_page){.count = count};
    char *room = (char *)(page->events + count);
    for (size_t i = 0; i < count; i++) {
        zc_event *event = &page->events[i];
        if (!read_event(&events->items[i], event)) {
            free(page);
            return refuse_answer();
        }
        room = move_bytes(&event->value, move_bytes(&event->key, room));
    }
    *copy = page;
    return ZC_OK;
}

/* The cursor moves only if the page is kept. */
static zc_status take_answer(zc_watch *watch, const zc_result *answer) {
    if (answer->status != ZC_OK) /* a poll changes nothing, whatever became of it */
        return fail_with(answer->status == ZC_MAYBE_APPLIED ? ZC_NOT_APPLIED : answer->status, "%s",
                         answer->bytes.data ? answer->bytes.data : zc_error());
    if (answer->item_count != 2 || answer->items[0].type != ZC_BYTES ||
        answer->items[0].bytes.length >= sizeof watch->cursor)
        return refuse_answer();
    const zc_result *events = &answer->items[1];
    zc_status status = events->item_count ? copy_page(events, &watch->arrived) : ZC_OK;
    if (status == ZC_OK)
        memcpy(watch->cursor, answer->items[0].bytes.data, answer->items[0].bytes.length + 1);
    return status;
}

static void keep_failure(zc_watch *watch, zc_status status) {
    watch->failure = status;
    if (status != ZC_OK) snprintf(watch->cause, sizeof watch->cause, "%s", zc_error());
}

static zc_callback end_poll;

/* Under the lock. */
static void poll_if_idle(zc_watch *watch) {
    if (watch->is_polling || watch->is_closing || watch->arrived || watch->failure != ZC_OK) return;
    const zc_bytes words[] = {
        zc_text("ZC.EVENTS"), zc_text(watch->cursor), zc_text("WAIT"),  zc_text(DIGITS_OF(POLL_MS)),
        zc_text("PREFIX"),    watch->prefix,          zc_text("VALUES")};
    zc_op op = {
        .kind = ZC_COMMAND, .words = words, .word_count = COUNT_OF(words) - !watch->with_values};
    keep_failure(watch, zc_submit(watch->client, &op, 1, end_poll, watch));
    watch->is_polling = watch->failure == ZC_OK;
}

static void end_poll(void *context, const zc_result *results, size_t count) {
    (void)count;
    zc_watch *watch = context;
    pthread_mutex_lock(&watch->lock);
    watch->is_polling = false;
    keep_failure(watch, take_answer(watch, results));
    poll_if_idle(watch);
    if (!watch->is_polling) pthread_cond_signal(&watch->poll_ended);
    pthread_mutex_unlock(&watch->lock);
}

static zc_status start_watch(zc_watch *watch) {
    const zc_bytes words[] = {zc_text("ZC.EVENTS"), zc_text("NOW")};
    zc_result answer;
    zc_command(watch->client, words, COUNT_OF(words), &answer);
    zc_status status = take_answer(watch, &answer);
    zc_results_free(&answer, 1);
    if (status != ZC_OK) return status;
    pthread_mutex_lock(&watch->lock);
    poll_if_idle(watch);
    pthread_mutex_unlock(&watch->lock);
    return ZC_OK;
}

static zc_watch *make_watch(zc_bytes prefix, bool with_values) {
    zc_watch *watch = calloc(1, sizeof *watch + prefix.length + 1);
    if (!watch) return NULL;
    watch->prefix = prefix;
    move_bytes(&watch->prefix, watch->prefix_bytes);
    watch->with_values = with_values;
    pthread_mutex_init(&watch->lock, NULL);
    pthread_cond_init(&watch->poll_ended, NULL);
    return watch;
}

zc_status zc_watch_open(zc_client *client, zc_bytes prefix, int with_values, zc_watch **watch) {
    if (!watch) return fail_with(ZC_INVALID, "zc_watch_open needs a place for the watch");
    *watch = NULL;
    if (prefix.length && !prefix.data)
        return fail_with(ZC_INVALID, "the prefix has a length, but its data is NULL");
    if (prefix.length > MAX_KEY_BYTES)
        return fail_with(ZC_INVALID, "the prefix is over the limit of a key, %zu KiB",
                         MAX_KEY_BYTES / KIB);
    zc_client *sibling;
    zc_status status = client_open_sibling(client, POLL_MS, &sibling);
    if (status != ZC_OK) return status;
    zc_watch *made = make_watch(prefix, with_values != 0);
    if (!made) {
        zc_close(sibling);
        return fail_for_resources();
    }
    made->client = sibling;
    status = start_watch(made);
    if (status == ZC_OK)
        *watch = made;
    else
        zc_watch_close(made);
    return status;
}

/* Under the lock. */
static void await_poll(zc_watch *watch, uint64_t wait_ms) {
    struct timespec until = system_monotonic_after(MIN(wait_ms, MAX_WAIT_MS) * 1000);
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    while (watch->is_polling &&
           pthread_cond_clockwait(&watch->poll_ended, &watch->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
    pthread_setcancelstate(cancellation, NULL);
}

static zc_status turn_page(zc_watch *watch, uint64_t wait_ms) {
    if (client_check(watch->client) != ZC_OK) return ZC_INVALID;
    free(watch->current);
    pthread_mutex_lock(&watch->lock);
    poll_if_idle(watch);
    if (wait_ms) await_poll(watch, wait_ms);
    watch->current = watch->arrived;
    watch->arrived = NULL;

    zc_status status = watch->current ? ZC_OK : ZC_NOT_FOUND;
    if (watch->current) {
        poll_if_idle(watch);
    } else if (watch->failure != ZC_OK) {
        status = fail_with(watch->failure, "%s", watch->cause);
        watch->failure = ZC_OK;
    }
    pthread_mutex_unlock(&watch->lock);
    return status;
}

zc_status zc_watch_next(zc_watch *watch, uint64_t wait_ms, zc_event *event) {
    if (!watch || !event)
        return fail_with(ZC_INVALID, "zc_watch_next needs a watch, and a place for the event");
    if (!watch->current || watch->current->taken == watch->current->count) {
        zc_status status = turn_page(watch, wait_ms);
        if (status != ZC_OK) return status;
    }
    *event = watch->current->events[watch->current->taken++];
    return ZC_OK;
}

void zc_watch_close(zc_watch *watch) {
    /* After fork(), the lock may be held by a thread that is not there. */
    if (!watch || client_check(watch->client) != ZC_OK) return;
    pthread_mutex_lock(&watch->lock);
    watch->is_closing = true;
    pthread_mutex_unlock(&watch->lock);
    zc_close(watch->client);
    pthread_cond_destroy(&watch->poll_ended);
    pthread_mutex_destroy(&watch->lock);
    free(watch->current);
    free(watch->arrived);
    free(watch);
}
