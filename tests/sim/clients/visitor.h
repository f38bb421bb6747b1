/* A Redis client that picks any node, asks, and waits for as long as its connection lives. What it
 * asks, and how the replies are judged, is up to its habits. */
#pragma once

#include "tests/sim/clients/resp_socket.h"

struct visitor;

struct habits {
    /* It has rested, and is connected: it asks one thing or more. */
    void (*ask)(struct world *world, struct visitor *visitor);
    /* A push, or a reply; NULL in place of a reply that says that the cluster is unavailable. */
    void (*hear)(struct world *world, struct visitor *visitor, const struct resp_reply *reply);
    /* These may be NULL. */
    void (*greet)(struct world *world, struct visitor *visitor); /* on each new connection */
    void (*wait)(struct world *world, struct visitor *visitor);  /* now and then, with no reply */
};

struct visitor {
    struct process process;
    const struct habits *habits;
    struct resp_socket resp;
    struct timer timer;
    size_t asked_count, heard_count;
    uint64_t asked_us;
    size_t asked_place; /* the length of the ledger then */
};

void visitor_init(struct world *world, struct visitor *visitor, unsigned machine,
                  const struct habits *habits);

/* The words end at the first NULL. */
#define VISITOR_ASK(world, visitor, ...) \
    visitor_ask(world, visitor, (const char *const[]){__VA_ARGS__, NULL})
void visitor_ask(struct world *world, struct visitor *visitor, const char *const *words);

static inline bool visitor_waits(const struct visitor *visitor) {
    return visitor->heard_count < visitor->asked_count;
}

/* For how long it has waited while the cluster was whole. */
uint64_t visitor_calm_wait_us(const struct world *world, const struct visitor *visitor);

/* Whether the cluster is whole, and has long owed it the news of what happened at `news_us`. */
bool visitor_has_overslept(const struct world *world, const struct visitor *visitor,
                           uint64_t news_us);

/* It asks soon, if it takes part in this run and is resting. */
void visitor_rouse(struct world *world, struct visitor *visitor, uint64_t within_us);
