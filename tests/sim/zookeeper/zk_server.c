#include "tests/sim/zookeeper/zk_server.h"

#include <stdlib.h>

#include "tests/sim/trace.h"
#include "tests/sim/world.h"

#define TICK_US (100 * MS_US)

struct stray {
    struct list in_server;
    struct timer landing;
    unsigned node;
    struct election_request request;
};

static void remove_znode(struct world *world, size_t index) {
    struct zk_server *server = &world->zookeeper;
    int32_t sequence = server->znodes[index].sequence;
    server->znode_count--;
    memmove(&server->znodes[index], &server->znodes[index + 1],
            (server->znode_count - index) * sizeof(struct znode));
    EACH_HOST (host, world) zk_link_note_removal(world, &host->zookeeper, sequence);
}

static struct zk_session *find_session(struct zk_server *server, uint64_t id) {
    for (size_t i = 0; i < server->session_count; i++)
        if (server->sessions[i].id == id) return &server->sessions[i];
    return NULL;
}

uint64_t zk_session_open(struct world *world) {
    struct zk_server *server = &world->zookeeper;
    if (server->session_count == MOST_SESSIONS) zk_session_end(world, server->sessions[0].id);
    server->sessions[server->session_count++] =
        (struct zk_session){++server->last_session, world->now_us};
    return server->last_session;
}

void zk_session_end(struct world *world, uint64_t id) {
    struct zk_server *server = &world->zookeeper;
    struct zk_session *session = find_session(server, id);
    if (!session) return;
    *session = server->sessions[--server->session_count];
    for (size_t i = server->znode_count; i-- > 0;) {
        if (server->znodes[i].session != id) continue;
        TRACE(world, "zookeeper", "znode %d of %s goes with its session",
              server->znodes[i].sequence, server->znodes[i].identity.id);
        remove_znode(world, i);
    }
}

bool zk_session_touch(struct world *world, uint64_t id) {
    struct zk_session *session = find_session(&world->zookeeper, id);
    if (session) session->heard_us = world->now_us;
    return session != NULL;
}

static void tick(struct world *world, struct timer *timer) {
    struct zk_server *server = &world->zookeeper;
    EACH_HOST (host, world) zk_link_attend(world, &host->zookeeper);
    for (size_t i = server->session_count; !server->outages && i-- > 0;)
        if (world->now_us > server->sessions[i].heard_us + world->settings.session_timeout_us)
            zk_session_end(world, server->sessions[i].id);
    after(world, TICK_US, timer);
}

void zk_server_init(struct world *world) {
    struct zk_server *server = &world->zookeeper;
    server->view_version = NO_VIEW;
    server->tick.fire = tick;
    list_init(&server->strays);
    after(world, TICK_US, &server->tick);
}

static void stray_free(struct world *world, struct stray *stray) {
    timers_cancel(&world->timers, &stray->landing);
    list_remove(&stray->in_server);
    free(stray);
}

void zk_server_free(struct world *world) {
    LIST_EACH (stray, &world->zookeeper.strays, struct stray, in_server) stray_free(world, stray);
}

void zk_server_stop(struct world *world) {
    world->zookeeper.outages++;
    EACH_HOST (host, world) zk_link_break(world, &host->zookeeper);
}

void zk_server_resume(struct world *world) {
    struct zk_server *server = &world->zookeeper;
    server->outages--;
    for (size_t i = 0; i < server->session_count; i++) server->sessions[i].heard_us = world->now_us;
}

void zk_server_wipe(struct world *world) {
    struct zk_server *server = &world->zookeeper;
    server->view_version = NO_VIEW;
    server->next_sequence = 0;
    server->znode_count = server->session_count = 0;
    server->last_wiped_session = server->last_session;
}

static bool read_ballot(const struct zk_server *server, uint64_t session, struct ballot *ballot) {
    ballot->session = session;
    ballot->view_version = server->view_version;
    ballot->view = server->view_version == NO_VIEW ? (struct view){0} : server->view;
    ballot->candidate_count = server->znode_count;
    for (size_t i = 0; i < server->znode_count; i++) {
        const struct znode *znode = &server->znodes[i];
        ballot->candidates[i] =
            (struct candidate){znode->identity, znode->sequence, znode->session == session};
    }
    return true;
}

static bool enqueue(struct world *world, const struct election_request *request) {
    struct zk_server *server = &world->zookeeper;
    if (server->znode_count == MAX_CANDIDATES) {
        world_fail(world, "znodes pile up in the election");
        return false;
    }
    TRACE(world, "zookeeper", "znode %d is for %s", server->next_sequence, request->identity.id);
    server->znodes[server->znode_count++] =
        (struct znode){request->identity, server->next_sequence++, request->session};
    return true;
}

static bool remove_candidate(struct world *world, const struct election_request *request) {
    struct zk_server *server = &world->zookeeper;
    if (request->view_version != ANY_VIEW && request->view_version != server->view_version)
        return false;
    for (size_t i = 0; i < server->znode_count; i++) {
        if (server->znodes[i].sequence != request->sequence) continue;
        remove_znode(world, i);
        return true;
    }
    return false;
}

static bool write_view(struct world *world, unsigned node, const struct election_request *request) {
    struct zk_server *server = &world->zookeeper;
    if (request->view_version != server->view_version) return false;
    judge_view(world, node, &request->view);
    server->view = request->view;
    server->view_version++;
    EACH_HOST (host, world) zk_link_note_view(world, &host->zookeeper);
    nemesis_notice(world, MOMENT_VIEW_WRITTEN, node);
    return true;
}

void zk_server_perform(struct world *world, unsigned node, const struct election_request *request,
                       struct election_event *answer) {
    bool done = false;
    answer->kind = request->kind == ELECTION_READ ? ELECTION_BALLOT : ELECTION_DONE;
    switch (request->kind) {
    case ELECTION_READ:
        done = read_ballot(&world->zookeeper, request->session, &answer->ballot);
        break;
    case ELECTION_ENQUEUE:
        done = enqueue(world, request);
        break;
    case ELECTION_REMOVE:
        done = remove_candidate(world, request);
        break;
    case ELECTION_WRITE_VIEW:
        done = write_view(world, node, request);
        break;
    }
    answer->conflict = !done;
    if (!done) answer->kind = ELECTION_REFUSED;
    trace_request(world, node, done ? "done" : "refused", request);
}

static void land(struct world *world, struct timer *timer) {
    struct stray *stray = CONTAINER_OF(timer, struct stray, landing);
    if (world->zookeeper.outages) {
        after(world, TICK_US, timer);
        return;
    }
    struct election_event unheard;
    if (find_session(&world->zookeeper, stray->request.session))
        zk_server_perform(world, stray->node, &stray->request, &unheard);
    stray_free(world, stray);
}

void zk_server_take_stray(struct world *world, unsigned node,
                          const struct election_request *request, uint64_t delay_us) {
    struct stray *stray = must_allocate(sizeof *stray);
    *stray = (struct stray){.landing.fire = land, .node = node, .request = *request};
    list_append(&world->zookeeper.strays, &stray->in_server);
    after(world, delay_us, &stray->landing);
}
