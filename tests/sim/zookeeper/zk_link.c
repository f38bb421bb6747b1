#include "tests/sim/zookeeper/zk_link.h"

#include "tests/sim/trace.h"
#include "tests/sim/world.h"

enum { NO_SEQUENCE = -1 };

static struct host *host_of(struct zk_link *link) {
    return CONTAINER_OF(link, struct host, zookeeper);
}

static unsigned node_of(struct zk_link *link) {
    return host_of(link)->process.machine;
}

static void post(struct world *world, struct zk_link *link, enum zk_slot slot) {
    link->slot_orders[slot] = ++link->posted_count;
    within(world, draw_between(world, 10, 100), &host_of(link)->process.wake);
}

static void post_failure(struct world *world, struct zk_link *link, enum election_event_kind kind,
                         const char *cause) {
    link->answer.kind = kind;
    link->answer.conflict = false;
    snprintf(link->answer.cause, sizeof link->answer.cause, "%s", cause);
    post(world, link, ZK_ANSWER);
}

const struct election_event *zk_link_take(struct zk_link *link) {
    static const enum election_event_kind kinds[] = {[ZK_CHANGED] = ELECTION_CHANGED,
                                                     [ZK_CONNECTED] = ELECTION_CONNECTED,
                                                     [ZK_DISCONNECTED] = ELECTION_DISCONNECTED};
    uint64_t *oldest = NULL;
    for (uint64_t *order = link->slot_orders; order < link->slot_orders + ZK_SLOT_COUNT; order++)
        if (*order && (!oldest || *order < *oldest)) oldest = order;
    if (!oldest) return NULL;
    *oldest = 0;
    if (oldest == &link->slot_orders[ZK_ANSWER]) return &link->answer;
    link->notice.kind = kinds[oldest - link->slot_orders];
    return &link->notice;
}

static struct crossing round_trip(struct world *world, struct zk_link *link) {
    struct crossing out = network_path(world, node_of(link), ZOOKEEPER_MACHINE);
    struct crossing back = network_path(world, ZOOKEEPER_MACHINE, node_of(link));
    return (struct crossing){out.silent || back.silent,
                             out.resets || back.resets || world->zookeeper.outages,
                             out.delay_us + back.delay_us};
}

static void send_packet(struct world *world, struct zk_link *link) {
    uint64_t latency_us = world->settings.zookeeper_latency_us;
    if (!timer_is_set(&link->timer))
        after(world,
              draw_between(world, latency_us / 4, latency_us) +
                  round_trip(world, link).delay_us / 2,
              &link->timer);
}

static void abandon_exchange(struct world *world, struct zk_link *link) {
    if (link->exchange == ZK_ASKING && link->request.kind != ELECTION_READ) {
        bool is_lost = link->is_barred || one_in(world, 3);
        trace_request(world, node_of(link), is_lost ? "lost" : "astray", &link->request);
        uint64_t delay_us = one_in(world, 3)
                                ? 0
                                : draw_scale(world, 10 * MS_US, world->settings.session_timeout_us);
        if (!is_lost) zk_server_take_stray(world, node_of(link), &link->request, delay_us);
    }
    link->exchange = ZK_IDLE;
    timers_cancel(&world->timers, &link->timer);
}

static void forget_watches(struct zk_link *link) {
    link->watches_view = link->watch_fired = false;
    link->watched_sequences[0] = link->watched_sequences[1] = NO_SEQUENCE;
}

void zk_link_break(struct world *world, struct zk_link *link) {
    if (!link->connected) return;
    if (link->exchange != ZK_IDLE) post_failure(world, link, ELECTION_UNKNOWN, "no reply");
    abandon_exchange(world, link);
    forget_watches(link);
    link->connected = false;
    /* An early replacement stands for a name that has moved to another address. */
    link->replace_at_us =
        world->now_us + (one_in(world, 6) ? 0 : world->settings.session_timeout_us);
    post(world, link, ZK_DISCONNECTED);
    send_packet(world, link);
}

static void redial(struct world *world, struct zk_link *link) {
    if (world->now_us >= link->replace_at_us) link->session = 0;
    struct crossing path = round_trip(world, link);
    /* A wiped server turns an old session away without saying that it has expired. */
    bool is_unknown = link->session && link->session <= world->zookeeper.last_wiped_session;
    if (path.silent || path.resets || is_unknown) return;
    if (!zk_session_touch(world, link->session)) link->session = zk_session_open(world);
    link->connected = true;
    link->heard_us = world->now_us;
    post(world, link, ZK_CONNECTED);
}

static void set_watches(struct zk_link *link, const struct ballot *ballot) {
    link->watches_view = true;
    for (size_t i = ballot->candidate_count; i-- > 0;) {
        if (!ballot->candidates[i].ours) continue;
        link->watched_sequences[0] = ballot->candidates[i].sequence;
        link->watched_sequences[1] = i ? ballot->candidates[i - 1].sequence : NO_SEQUENCE;
    }
}

static void carry_packet(struct world *world, struct zk_link *link) {
    if (link->exchange == ZK_ASKING) {
        link->exchange = ZK_ANSWERING;
        zk_server_perform(world, node_of(link), &link->request, &link->answer);
        if (link->answer.kind == ELECTION_BALLOT) set_watches(link, &link->answer.ballot);
        send_packet(world, link);
        return;
    }
    if (link->exchange == ZK_ANSWERING) post(world, link, ZK_ANSWER);
    link->exchange = ZK_IDLE;
    if (link->watch_fired) post(world, link, ZK_CHANGED);
    link->watch_fired = false;
}

void zk_link_attend(struct world *world, struct zk_link *link) {
    const struct host *host = host_of(link);
    if (!host->partition) return;
    if (!link->connected) {
        if (!host->pauses) redial(world, link);
        return;
    }
    struct crossing path = round_trip(world, link);
    bool times_out = world->now_us > link->heard_us + world->settings.session_timeout_us * 2 / 3;
    bool is_broken = path.resets || times_out;
    if (!is_broken && (path.silent || (host->pauses && link->exchange != ZK_ASKING))) return;
    if (is_broken || !zk_session_touch(world, link->session)) {
        zk_link_break(world, link);
        return;
    }
    link->heard_us = world->now_us;
    if (!timer_is_set(&link->timer)) carry_packet(world, link);
}

static void on_timer(struct world *world, struct timer *timer) {
    zk_link_attend(world, CONTAINER_OF(timer, struct zk_link, timer));
}

void zk_link_open(struct world *world, struct zk_link *link) {
    memset(link, 0, offsetof(struct zk_link, request));
    link->timer.fire = on_timer;
    snprintf(link->notice.cause, sizeof link->notice.cause, "lost the connection");
    forget_watches(link);
    send_packet(world, link);
}

void zk_link_close(struct world *world, struct zk_link *link, bool cleanly) {
    struct crossing path = round_trip(world, link);
    abandon_exchange(world, link);
    forget_watches(link);
    if (cleanly && link->connected && !path.silent && !path.resets)
        zk_session_end(world, link->session);
    link->connected = false;
}

void zk_link_submit(struct world *world, struct zk_link *link,
                    const struct election_request *request) {
    if (link->exchange != ZK_IDLE || link->slot_orders[ZK_ANSWER])
        world_fail(world, "a node has two requests to ZooKeeper under way");
    if (!link->connected || (request->kind != ELECTION_READ && request->session != link->session)) {
        post_failure(world, link, ELECTION_REFUSED, "not connected in that session");
        return;
    }
    link->request = *request;
    link->request.session = link->session;
    link->exchange = ZK_ASKING;
    struct crossing path = round_trip(world, link);
    link->is_barred = path.silent || path.resets;
    send_packet(world, link);
}

static void fire_watch(struct world *world, struct zk_link *link) {
    link->watch_fired = true;
    send_packet(world, link);
}

void zk_link_note_view(struct world *world, struct zk_link *link) {
    if (link->watches_view) fire_watch(world, link);
    link->watches_view = false;
}

void zk_link_note_removal(struct world *world, struct zk_link *link, int32_t sequence) {
    if (!link->connected) return;
    if (link->watched_sequences[0] == sequence || link->watched_sequences[1] == sequence)
        fire_watch(world, link);
}
