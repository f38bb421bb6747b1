#include "client/src/io/driver.h"

#include <stdlib.h>

#include "client/src/io/conduit.h"
#include "client/src/io/system.h"

enum { PAUSE_US = 1000 };

struct driver {
    struct engine *engine;
    struct list conduits;
    struct lookup *discovery;
    uint64_t now_us, next_turn_us;
    struct tls_credentials *tls;
    bool stirred; /* something has happened since the last turn */
    char *nodes, *password, *cluster, *zookeeper, *zookeeper_auth;
};

static bool copy_option(char **copy, const char *text) {
    *copy = text ? strdup(text) : NULL;
    return *copy || !text;
}

struct driver *driver_open(const zc_options *options, struct tls_credentials *tls,
                           const char *const *addresses, size_t address_count, uint64_t slack_us) {
    struct driver *driver = calloc(1, sizeof *driver);
    if (!driver) return NULL;
    list_init(&driver->conduits);
    driver->next_turn_us = UINT64_MAX;
    driver->tls = tls_credentials_retain(tls);

    struct engine_config config = {addresses, address_count, .discovers = options->zookeeper,
                                   .slack_us = slack_us};
    config.near = (struct near_config){options->near_max_bytes, options->near_max_entries,
                                       options->near_max_staleness_ms * 1000,
                                       options->near_strategy, options->near_prefixes};
    if (copy_option(&driver->nodes, options->nodes) &&
        copy_option(&driver->password, options->password) &&
        copy_option(&driver->cluster, options->cluster) &&
        copy_option(&driver->zookeeper, options->zookeeper) &&
        copy_option(&driver->zookeeper_auth, options->zookeeper_auth) &&
        system_random(&config.random_seed, sizeof config.random_seed))
        driver->engine = engine_open(&config);
    if (driver->engine) return driver;
    driver_close(driver);
    return NULL;
}

void driver_close(struct driver *driver) {
    LIST_EACH (conduit, &driver->conduits, struct conduit, in_driver) conduit_close(conduit);
    lookup_release(driver->discovery);
    if (driver->engine) engine_close(driver->engine);
    tls_credentials_release(driver->tls);
    free(driver->nodes);
    system_free_secret(driver->password);
    system_free_secret(driver->zookeeper_auth);
    free(driver->cluster);
    free(driver->zookeeper);
    free(driver);
}

struct destination driver_destination(const struct driver *driver) {
    zc_options options = {sizeof(zc_options),
                          driver->nodes,
                          driver->zookeeper,
                          driver->cluster,
                          .password = driver->password,
                          .zookeeper_auth = driver->zookeeper_auth};
    return (struct destination){options, driver->tls};
}

struct near_cache *driver_near(const struct driver *driver) {
    return engine_near(driver->engine);
}

static void finish_discovery(struct driver *driver) {
    const struct discovery *found = &driver->discovery->discovery;
    const char *addresses[MAX_NODES];
    for (size_t i = 0; i < found->address_count; i++) addresses[i] = found->addresses[i];
    engine_discovered(driver->engine, addresses, found->address_count, found->cause,
                      driver->now_us);
    lookup_release(driver->discovery);
    driver->discovery = NULL;
}

size_t driver_interests(const struct driver *driver, struct pollfd *interests) {
    size_t count = 0;
    LIST_EACH (conduit, &driver->conduits, struct conduit, in_driver)
        interests[count++] = conduit_interest(conduit);
    if (driver->discovery)
        interests[count++] = (struct pollfd){.fd = driver->discovery->descriptor, .events = POLLIN};
    return count;
}

static void poll_all(struct driver *driver, int timeout_ms) {
    struct pollfd interests[DRIVER_MAX_INTERESTS];
    poll(interests, driver_interests(driver, interests), timeout_ms);
    driver->now_us = system_now_us();
    const struct pollfd *interest = interests;
    LIST_EACH (conduit, &driver->conduits, struct conduit, in_driver)
        conduit_attend(conduit, interest++->revents, driver->now_us);
    if (driver->discovery && driver->discovery->done) finish_discovery(driver);
    driver->now_us = system_now_us();
}

void driver_resume(struct driver *driver, uint64_t now_us) {
    bool paused = now_us > driver->now_us + PAUSE_US;
    driver->now_us = MAX(driver->now_us, now_us);
    driver->stirred = true;
    if (paused) poll_all(driver, 0);
}

void driver_submit(struct driver *driver, struct client_job *job) {
    engine_submit(driver->engine, job, driver->now_us);
    driver->stirred = true;
}

static void open_conduit(struct driver *driver, const struct engine_action *action) {
    struct handshake greeting = {.password = driver->password, .cluster = driver->cluster};
    struct conduit *conduit = conduit_open(driver->engine, action->link, action->address, &greeting,
                                           driver->tls, driver->now_us);
    action->link->host = conduit;
    if (conduit) list_append(&driver->conduits, &conduit->in_driver);
}

static void start_discovery(struct driver *driver) {
    driver->discovery = lookup_cluster(driver->zookeeper, driver->cluster, driver->zookeeper_auth);
    if (!driver->discovery)
        engine_discovered(driver->engine, NULL, 0, "no thread is left for asking ZooKeeper",
                          driver->now_us);
}

struct client_job *driver_next_finished(struct driver *driver) {
    for (;;) {
        if (driver->stirred) driver->next_turn_us = engine_turn(driver->engine, driver->now_us);
        driver->stirred = false;

        struct engine_action action;
        if (!engine_next_action(driver->engine, &action)) return NULL;
        switch (action.kind) {
        case ENGINE_FINISH:
            return action.job;
        case ENGINE_DIAL:
            open_conduit(driver, &action);
            break;
        case ENGINE_SEND:
            conduit_send(action.link->host, driver->now_us);
            break;
        case ENGINE_CLOSE:
            if (action.link->host) conduit_close(action.link->host);
            driver->stirred = true;
            break;
        case ENGINE_DISCOVER:
            start_discovery(driver);
            break;
        }
    }
}

void driver_wait(struct driver *driver) {
    uint64_t left_ms = (driver->next_turn_us - MIN(driver->now_us, driver->next_turn_us)) / 1000;
    struct conduit *first = LIST_FRONT(&driver->conduits, struct conduit, in_driver);
    if (left_ms > 2 * (uint64_t)CONDUIT_WAIT_MS && first &&
        first->in_driver.next == &driver->conduits && conduit_only_listens(first))
        driver->now_us = conduit_receive(first, true);
    else
        poll_all(driver, (int)MIN(left_ms + 1, CONDUIT_WAIT_MS));
    driver->stirred = true;
}

void driver_poll(struct driver *driver) {
    poll_all(driver, 0);
}

bool driver_has_jobs(const struct driver *driver) {
    return engine_has_jobs(driver->engine);
}

uint64_t driver_next_turn_us(const struct driver *driver) {
    return driver->next_turn_us;
}
