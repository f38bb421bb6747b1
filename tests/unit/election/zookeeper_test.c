#include <dlfcn.h>
#include <netdb.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zookeeper/zookeeper.h>

#include "election/discover.h"
#include "election/lock.h"
#include "election/zookeeper.h"
#include "tests/unit/election/private_zookeeper.h"
#include "tests/unit/test.h"

enum { PATIENCE_MS = 30000, LONG_SESSION_MS = 10000, SHORT_SESSION_MS = 1000 };

static struct private_zookeeper shared;

/* The name "zookeeper.test" is ours to move: NULL makes it unknown, and "" makes lookups hang. */
static _Atomic(const char *) test_name_address;

int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai) {
    if (strcmp(name, "zookeeper.test") == 0) {
        while ((name = test_name_address) && !name[0]) usleep(10000);
        if (!name) return EAI_NONAME;
    }
    __typeof__(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
    return real(name, service, req, pai);
}

/* The library's close waits 1.5 s for a silent server. While this is set it waits for ever, so a
 * caller that waited for it would hang. */
static atomic_bool is_close_held;

int zookeeper_close(zhandle_t *zh) {
    while (is_close_held) usleep(10000);
    __typeof__(zookeeper_close) *real = dlsym(RTLD_NEXT, "zookeeper_close");
    return real(zh);
}

struct node {
    struct zookeeper_link *link;
    sem_t wake_ups;
    struct election_event event;
    struct ballot ballot;
    int unheeded[ELECTION_DISCONNECTED + 1]; /* events taken while waiting for others */
};

static void wake(void *context) {
    sem_post(&((struct node *)context)->wake_ups);
}

static struct node *open_node(const char *servers, const char *cluster, uint32_t timeout_ms) {
    struct node *node = calloc(1, sizeof *node);
    sem_init(&node->wake_ups, 0, 0);
    node->link = zookeeper_link_open(
        &(struct zookeeper_options){servers, cluster, NULL, timeout_ms, wake, node});
    ck_assert_ptr_nonnull(node->link);
    return node;
}

static void close_node(struct node *node) {
    zookeeper_link_close(node->link);
    free(node);
}

static enum election_event_kind next_event(struct node *node) {
    struct timespec deadline = {.tv_sec = time(NULL) + PATIENCE_MS / 1000};
    while (!zookeeper_link_take(node->link, &node->event))
        ck_assert_msg(sem_timedwait(&node->wake_ups, &deadline) == 0, "no event came");
    return node->event.kind;
}

static void await(struct node *node, enum election_event_kind kind) {
    while (!node->unheeded[kind]) node->unheeded[next_event(node)]++;
    node->unheeded[kind] = 0;
}

static void await_cause(struct node *node, const char *words) {
    while (next_event(node) != ELECTION_DISCONNECTED || !strstr(node->event.cause, words))
        node->unheeded[node->event.kind]++;
}

static enum election_event_kind ask(struct node *node, struct election_request request) {
    if (!request.session) request.session = node->ballot.session;
    zookeeper_link_submit(node->link, &request);
    while (next_event(node) > ELECTION_UNKNOWN) node->unheeded[node->event.kind]++;
    return node->event.kind;
}

static const struct ballot *read_ballot(struct node *node) {
    enum election_event_kind kind = ask(node, (struct election_request){.kind = ELECTION_READ});
    ck_assert_msg(kind == ELECTION_BALLOT, "no ballot: %s", node->event.cause);
    node->ballot = node->event.ballot;
    return &node->ballot;
}

static struct identity identity_of(uint64_t number) {
    struct identity identity = {.incarnation = number, .max_memory = number * 100};
    snprintf(identity.id, sizeof identity.id, "node%d", (int)number);
    snprintf(identity.address, sizeof identity.address, "host%d:7420", (int)number);
    return identity;
}

static enum election_event_kind enqueue(struct node *node, uint64_t number) {
    return ask(node, (struct election_request){ELECTION_ENQUEUE, .identity = identity_of(number)});
}

static enum election_event_kind remove_znode(struct node *node, int32_t sequence, int32_t version) {
    return ask(node, (struct election_request){ELECTION_REMOVE, .view_version = version,
                                               .sequence = sequence});
}

static enum election_event_kind write_view(struct node *node, uint64_t leader, int32_t version) {
    struct view view = {.cluster_id = 77, .epoch = 1, .leader = leader, .member_count = 1};
    view.members[0] = identity_of(leader);
    return ask(node, (struct election_request){ELECTION_WRITE_VIEW, .view_version = version,
                                               .view = view});
}

/* Connected and queued, with its watches set. */
static struct node *join(const char *servers, const char *cluster, uint32_t timeout_ms,
                         uint64_t number) {
    struct node *node = open_node(servers, cluster, timeout_ms);
    await(node, ELECTION_CONNECTED);
    read_ballot(node);
    ck_assert_int_eq(enqueue(node, number), ELECTION_DONE);
    read_ballot(node);
    return node;
}

/* A short session may be lost again on a busy machine, so this reads until a ballot comes. */
static const struct ballot *read_once_reconnected(struct node *node) {
    do await(node, ELECTION_CONNECTED);
    while (ask(node, (struct election_request){.kind = ELECTION_READ}) != ELECTION_BALLOT);
    node->ballot = node->event.ballot;
    return &node->ballot;
}

static void assert_conflict(const struct node *node, enum election_event_kind answer) {
    ck_assert_int_eq(answer, ELECTION_REFUSED);
    ck_assert(node->event.conflict);
}

static void ignore_log_line(const char *line) {
    (void)line;
}

static void create_as_stranger(const char *path, const char *data) {
    zhandle_t *handle =
        zookeeper_init2(shared.address, NULL, LONG_SESSION_MS, NULL, NULL, 0, ignore_log_line);
    ck_assert_int_eq(zoo_create(handle, path, data, data ? (int)strlen(data) : -1,
                                &ZOO_OPEN_ACL_UNSAFE, ZOO_PERSISTENT, NULL, 0),
                     ZOK);
    zookeeper_close(handle);
}

START_TEST(candidates_queue_in_order_under_a_chroot_that_did_not_exist) {
    char servers[64];
    snprintf(servers, sizeof servers, "%s/deep/new/root", shared.address);
    struct node *first = open_node(servers, "order", LONG_SESSION_MS);
    await(first, ELECTION_CONNECTED);
    ck_assert_int_eq(read_ballot(first)->view_version, NO_VIEW);
    ck_assert_uint_eq(first->ballot.candidate_count, 0);
    ck_assert_int_eq(enqueue(first, 1), ELECTION_DONE);

    struct node *second = join(servers, "order", LONG_SESSION_MS, 2);
    const struct candidate *candidates = second->ballot.candidates;
    ck_assert_uint_eq(second->ballot.candidate_count, 2);
    ck_assert_int_lt(candidates[0].sequence, candidates[1].sequence);
    ck_assert(!candidates[0].ours && candidates[1].ours);
    struct identity expected = identity_of(1);
    ck_assert_mem_eq(&candidates[0].identity, &expected, sizeof expected);
    create_as_stranger("/deep/new/root/zcache/order/election/proof", "");
    close_node(first);
    close_node(second);
}
END_TEST

START_TEST(only_the_successor_and_the_owner_hear_that_a_znode_went) {
    struct node *nodes[3];
    for (size_t i = 0; i < 3; i++) nodes[i] = join(shared.address, "watch", LONG_SESSION_MS, i + 1);
    close_node(nodes[0]);
    ck_assert_uint_eq(read_ballot(nodes[2])->candidate_count, 2);
    await(nodes[1], ELECTION_CHANGED);
    read_ballot(nodes[2]);
    ck_assert_int_eq(nodes[2]->unheeded[ELECTION_CHANGED], 0);

    int32_t last = read_ballot(nodes[1])->candidates[1].sequence;
    ck_assert_int_eq(remove_znode(nodes[1], last, ANY_VIEW), ELECTION_DONE);
    await(nodes[2], ELECTION_CHANGED);
    close_node(nodes[1]);
    close_node(nodes[2]);
}
END_TEST

START_TEST(changes_need_the_current_view_and_session) {
    struct node *a = join(shared.address, "view", LONG_SESSION_MS, 1);
    struct node *b = join(shared.address, "view", LONG_SESSION_MS, 2);
    assert_conflict(a, write_view(a, 1, 0));
    ck_assert_int_eq(enqueue(a, 3), ELECTION_DONE);
    int32_t extra = read_ballot(a)->candidates[2].sequence;
    ck_assert_int_eq(remove_znode(a, extra, NO_VIEW), ELECTION_DONE);
    await(b, ELECTION_CHANGED);
    ck_assert_int_eq(read_ballot(b)->view_version, NO_VIEW);

    ck_assert_int_eq(write_view(a, 1, NO_VIEW), ELECTION_DONE);
    await(b, ELECTION_CHANGED);
    assert_conflict(b, write_view(b, 2, NO_VIEW));
    ck_assert_uint_eq(read_ballot(b)->view.leader, 1);
    ck_assert_int_eq(write_view(a, 1, 0), ELECTION_DONE);
    await(b, ELECTION_CHANGED);
    assert_conflict(b, write_view(b, 2, 0));

    int32_t lowest = b->ballot.candidates[0].sequence;
    assert_conflict(b, remove_znode(b, lowest, 0));
    assert_conflict(b, remove_znode(b, lowest, NO_VIEW));
    struct election_request stale = {ELECTION_REMOVE, b->ballot.session + 1, .view_version = 1,
                                     .sequence = lowest};
    ck_assert_int_eq(ask(b, stale), ELECTION_REFUSED);
    ck_assert(!b->event.conflict);
    ck_assert_int_eq(remove_znode(b, lowest, 1), ELECTION_DONE);
    assert_conflict(b, remove_znode(b, lowest, 1));
    close_node(a);
    close_node(b);
}
END_TEST

static void *remove_lowest(void *context) {
    struct node *node = context;
    ck_assert_int_eq(remove_znode(node, node->ballot.candidates[0].sequence, ANY_VIEW),
                     ELECTION_DONE);
    return NULL;
}

START_TEST(a_predecessor_that_goes_during_a_read_is_never_missed) {
    struct node *ahead = join(shared.address, "race", LONG_SESSION_MS, 1);
    struct node *behind = join(shared.address, "race", LONG_SESSION_MS, 2);
    for (int round = 0; round < 100; round++) {
        pthread_t remover;
        pthread_create(&remover, NULL, remove_lowest, ahead);
        while (!read_ballot(behind)->candidates[0].ours) await(behind, ELECTION_CHANGED);
        pthread_join(remover, NULL);
        ck_assert_int_eq(enqueue(ahead, 1), ELECTION_DONE);
        read_ballot(behind);
        behind->unheeded[ELECTION_CHANGED] = 0;
        struct node *requeued = ahead;
        ahead = behind;
        behind = requeued;
    }
    close_node(ahead);
    close_node(behind);
}
END_TEST

START_TEST(an_overfull_ballot_holds_the_lowest_and_our_own) {
    struct node *crowd = join(shared.address, "crowd", LONG_SESSION_MS, 1);
    for (int i = 0; i < MAX_CANDIDATES + 5; i++) ck_assert_int_eq(enqueue(crowd, 1), ELECTION_DONE);
    struct node *late = join(shared.address, "crowd", LONG_SESSION_MS, 2);
    ck_assert_uint_eq(late->ballot.candidate_count, MAX_CANDIDATES);
    for (int i = 0; i < MAX_CANDIDATES - 1; i++)
        ck_assert_int_eq(late->ballot.candidates[i].sequence, i);
    ck_assert(late->ballot.candidates[MAX_CANDIDATES - 1].ours);
    close_node(crowd);
    close_node(late);
}
END_TEST

START_TEST(foreign_znodes_are_harmless_but_a_foreign_view_is_refused) {
    struct node *node = join(shared.address, "foreign", LONG_SESSION_MS, 1);
    create_as_stranger("/zcache/foreign/election/notes", "hello");
    create_as_stranger("/zcache/foreign/election/n-9999999999", "");
    create_as_stranger("/zcache/foreign/election/n-0000000500", "hello");
    ck_assert_uint_eq(read_ballot(node)->candidate_count, 2);
    ck_assert_mem_eq(&node->ballot.candidates[1].identity, &(struct identity){0},
                     sizeof(struct identity));

    create_as_stranger("/zcache/foreign/view", NULL);
    ck_assert_int_eq(ask(node, (struct election_request){.kind = ELECTION_READ}), ELECTION_REFUSED);
    ck_assert_ptr_nonnull(strstr(node->event.cause, "/zcache/foreign/view"));
    ck_assert(!node->event.conflict);
    close_node(node);
}
END_TEST

START_TEST(a_name_may_come_late_and_move) {
    char servers[64];
    snprintf(servers, sizeof servers, "zookeeper.test:%u", shared.port);
    struct node *node = open_node(servers, "late", LONG_SESSION_MS * 6);
    await_cause(node, "cannot look up ZooKeeper at zookeeper.test");
    ck_assert_int_eq(ask(node, (struct election_request){.kind = ELECTION_READ}), ELECTION_REFUSED);

    test_name_address = "127.0.0.2";
    await_cause(node, "cannot connect");
    clock_t processor_time = clock();
    usleep(1100000);
    ck_assert_int_lt(clock() - processor_time, CLOCKS_PER_SEC / 5);
    ck_assert(!zookeeper_link_take(node->link, &node->event));

    test_name_address = "127.0.0.1";
    await(node, ELECTION_CONNECTED);
    test_name_address = NULL;
    read_ballot(node);
    close_node(node);
}
END_TEST

START_TEST(a_session_that_expired_during_a_pause_is_replaced) {
    struct node *node = join(shared.address, "pause", SHORT_SESSION_MS, 1);
    uint64_t old_session = node->ballot.session;
    pid_t paused = getpid(), waker = fork();
    if (waker == 0) {
        kill(paused, SIGSTOP);
        usleep(2 * SHORT_SESSION_MS * 1000);
        _exit(kill(paused, SIGCONT));
    }
    waitpid(waker, NULL, 0);
    ck_assert_uint_ne(read_once_reconnected(node)->session, old_session);
    ck_assert_uint_eq(node->ballot.candidate_count, 0);
    close_node(node);
}
END_TEST

START_TEST(a_session_outlives_a_restart_and_a_wipe_brings_a_new_one) {
    struct private_zookeeper server;
    private_zookeeper_prepare(&server);
    struct node *early = open_node(server.address, "restart", SHORT_SESSION_MS);
    await_cause(early, "cannot connect");
    private_zookeeper_start(&server);
    read_once_reconnected(early);
    close_node(early);

    struct node *patient = join(server.address, "restart", PATIENCE_MS, 1);
    uint64_t session = patient->ballot.session;
    ck_assert_int_eq(write_view(patient, 1, NO_VIEW), ELECTION_DONE);
    private_zookeeper_kill(&server);
    await(patient, ELECTION_DISCONNECTED);
    ck_assert_int_eq(write_view(patient, 2, 0), ELECTION_REFUSED);
    private_zookeeper_start(&server);
    ck_assert_uint_eq(read_once_reconnected(patient)->session, session);
    ck_assert(patient->ballot.candidates[0].ours);
    ck_assert_uint_eq(patient->ballot.view.leader, 1);
    close_node(patient);

    /* Long enough that the session is still there for the wiped server to turn away. */
    struct node *node = join(server.address, "restart", 3 * SHORT_SESSION_MS, 2);
    session = node->ballot.session;
    private_zookeeper_kill(&server);
    private_zookeeper_wipe(&server);
    private_zookeeper_start(&server);
    ck_assert_uint_ne(read_once_reconnected(node)->session, session);
    ck_assert_int_eq(node->ballot.view_version, NO_VIEW);
    ck_assert_int_eq(write_view(node, 2, NO_VIEW), ELECTION_DONE);
    close_node(node);
    private_zookeeper_remove(&server);
}
END_TEST

START_TEST(a_silent_server_leaves_a_change_unknown_and_holds_nobody_up) {
    struct node *writer = join(shared.address, "silent", 2 * SHORT_SESSION_MS, 1);
    struct node *closer = join(shared.address, "silent", LONG_SESSION_MS, 2);
    kill(shared.pid, SIGSTOP);
    usleep(100000);
    zookeeper_link_submit(closer->link, &(struct election_request){.kind = ELECTION_READ});
    enum election_event_kind answer = write_view(writer, 1, NO_VIEW);

    is_close_held = true;
    zookeeper_link_close_within(closer->link, 100);
    struct discovery found;
    bool discovered = discover_nodes(shared.address, "silent", NULL, 100, &found);
    is_close_held = false;
    kill(shared.pid, SIGCONT);

    ck_assert_int_eq(answer, ELECTION_UNKNOWN);
    ck_assert(!discovered);
    ck_assert_ptr_nonnull(strstr(found.cause, shared.address));
    free(closer);
    read_once_reconnected(writer);
    close_node(writer);
}
END_TEST

START_TEST(discovery_puts_the_leader_first_and_creates_nothing) {
    char servers[64];
    snprintf(servers, sizeof servers, "%s/untouched", shared.address);
    struct discovery found;
    ck_assert(!discover_nodes(servers, "find", NULL, PATIENCE_MS, &found));
    ck_assert_ptr_nonnull(strstr(found.cause, "no node"));
    create_as_stranger("/untouched", "");

    struct node *a = join(servers, "find", LONG_SESSION_MS, 1);
    struct node *b = join(servers, "find", LONG_SESSION_MS, 2);
    ck_assert_int_eq(write_view(b, 2, NO_VIEW), ELECTION_DONE);
    ck_assert(discover_nodes(servers, "find", NULL, PATIENCE_MS, &found));
    ck_assert_uint_eq(found.address_count, 2);
    ck_assert_str_eq(found.addresses[0], "host2:7420");
    ck_assert_str_eq(found.addresses[1], "host1:7420");
    close_node(a);
    close_node(b);
}
END_TEST

START_TEST(discovery_keeps_its_deadline_while_the_resolver_hangs) {
    struct discovery found;
    test_name_address = "";
    ck_assert(!discover_nodes("zookeeper.test", "find", NULL, 50, &found));
    ck_assert_ptr_nonnull(strstr(found.cause, "zookeeper.test"));
    ck_assert(!discover_nodes("zookeeper.test:x", "find", NULL, PATIENCE_MS, &found));
    ck_assert_ptr_nonnull(strstr(found.cause, "bad port"));
}
END_TEST

static void start_shared(void) {
    private_zookeeper_prepare(&shared);
    private_zookeeper_start(&shared);
}

static void remove_shared(void) {
    private_zookeeper_remove(&shared);
}

void add_tests(TCase *tests) {
    tcase_add_unchecked_fixture(tests, start_shared, remove_shared);
    tcase_add_test(tests, candidates_queue_in_order_under_a_chroot_that_did_not_exist);
    tcase_add_test(tests, only_the_successor_and_the_owner_hear_that_a_znode_went);
    tcase_add_test(tests, changes_need_the_current_view_and_session);
    tcase_add_test(tests, a_predecessor_that_goes_during_a_read_is_never_missed);
    tcase_add_test(tests, an_overfull_ballot_holds_the_lowest_and_our_own);
    tcase_add_test(tests, foreign_znodes_are_harmless_but_a_foreign_view_is_refused);
    tcase_add_test(tests, a_name_may_come_late_and_move);
    tcase_add_test(tests, a_session_that_expired_during_a_pause_is_replaced);
    tcase_add_test(tests, a_session_outlives_a_restart_and_a_wipe_brings_a_new_one);
    tcase_add_test(tests, a_silent_server_leaves_a_change_unknown_and_holds_nobody_up);
    tcase_add_test(tests, discovery_puts_the_leader_first_and_creates_nothing);
    tcase_add_test(tests, discovery_keeps_its_deadline_while_the_resolver_hangs);
}
