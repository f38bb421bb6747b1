/* Who subscribes to which channels and patterns. Each node has one of these for its own clients,
 * and the leader another for those of all nodes. */
#pragma once

#include <stdint.h>

#include "proto/base/columns.h"
#include "proto/base/list.h"
#include "server/ops/glob.h"

enum topic_kind { TOPIC_CHANNEL, TOPIC_PATTERN, TOPIC_KINDS };

/* Patterns are found by their stem: the literal bytes that they start with, up to this many. */
enum { MAX_STEM_BYTES = 63 };

struct topic {
    struct slice name;
    struct list subscriptions;
    void *by_subscriber; /* a tree of the same */
    size_t subscriber_count;
    uint64_t serial;      /* from 1, in the order of creation */
    struct stem *stem;    /* NULL for a channel */
    struct list in_group; /* among the channels, its stem's patterns, or the vacant */
};

/* One subscription. */
struct topic_tie {
    struct topic *topic;
    struct topic_reader *subscriber;
    struct list in_topic, in_subscriber;
};

/* One subscriber. A zeroed one has no subscription. */
struct topic_reader {
    size_t counts[TOPIC_KINDS], name_bytes;
    struct list subscriptions[TOPIC_KINDS]; /* oldest first; valid only with a count */
};

/* Search trees, by the hash of the name. So they are shallow, nothing is ever rehashed, and names
 * that collide cost only a logarithm. */
struct name_index {
    void *trees[1024];
};

/* A zeroed one is empty. It owns nothing once every subscriber has left and it is tidy. */
struct topics {
    size_t counts[TOPIC_KINDS], subscriber_count;
    uint64_t last_serial;
    struct list channels; /* newest first; valid only with a count */
    size_t vacant_count;
    struct list vacant; /* topics that were left, and are still indexed; the same */
    struct name_index by_name[TOPIC_KINDS], stems;
    size_t stems_by_length[MAX_STEM_BYTES + 1];
};

static inline size_t subscription_count(const struct topic_reader *subscriber) {
    return subscriber->counts[TOPIC_CHANNEL] + subscriber->counts[TOPIC_PATTERN];
}

/* NULL if nobody subscribes to it. */
struct topic *topics_find(const struct topics *topics, enum topic_kind kind, struct slice name);

/* NULL if it has none to that name. */
struct topic_tie *topics_find_tie(const struct topics *topics,
                                  const struct topic_reader *subscriber, enum topic_kind kind,
                                  struct slice name);

/* Subscribes or unsubscribes, unless it is so already. */
void topics_set(struct topics *topics, struct topic_reader *subscriber, enum topic_kind kind,
                struct slice name, bool subscribes);

/* Ends all its subscriptions at once, and leaves most of the freeing to topics_tidy. */
void topics_leave(struct topics *topics, struct topic_reader *subscriber);

/* About a millisecond's worth, in a large index. */
enum { TOPICS_PER_TURN = 512 };

/* Frees up to `most` topics that were left. True if more remain. */
bool topics_tidy(struct topics *topics, size_t most);

/* Appends the names of its oldest channels, or patterns, up to `most`. */
void topics_list(const struct topic_reader *subscriber, enum topic_kind kind, size_t most,
                 struct columns *names);

/* The channels, from new to old. NULL after the last. The first is the newest whose serial is at
 * most `serial`, which is quick to find if it has `likely_name`. */
const struct topic *topics_first_channel(const struct topics *topics, uint64_t serial,
                                         struct slice likely_name);
const struct topic *topics_next_channel(const struct topics *topics, const struct topic *channel);

/* It must not change the topics. */
typedef void topic_visitor(void *context, const struct topic *topic);

/* For all the matches of one turn: some tens of milliseconds. */
#define MAX_SEARCH_STEPS (8 * MAX_GLOB_STEPS)

struct topic_search {
    size_t steps;       /* as in glob.h */
    bool is_too_costly; /* it gave up before the last pattern */
};

/* Visits the channel, and then each pattern that matches it. */
struct topic_search topics_match(const struct topics *topics, struct slice channel,
                                 topic_visitor *visit, void *context);
