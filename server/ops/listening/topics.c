#include "server/ops/listening/topics.h"

#include <search.h>
#include <stdlib.h>

struct stem {
    struct slice name;
    struct list patterns;
};

/* Topics and stems start with their name, and ties with their topic: that is their key. */
static int by_name(const void *left, const void *right) {
    return slice_compare(*(const struct slice *)left, *(const struct slice *)right);
}

static int by_topic(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const struct topic_tie *)left)->topic;
    uintptr_t b = (uintptr_t)((const struct topic_tie *)right)->topic;
    return (a > b) - (a < b);
}

static void *find(void *const *tree, const void *key, comparison_fn_t compare) {
    void **node = tfind(key, tree, compare);
    return node ? *node : NULL;
}

static void insert(void **tree, const void *item, comparison_fn_t compare) {
    if (!tsearch(item, tree, compare)) out_of_memory(sizeof(struct list));
}

static void *add_named(void **tree, size_t size, struct slice name) {
    struct slice *item = must_allocate_zeroed(1, size + name.length);
    *item = (struct slice){memcpy((char *)item + size, name.bytes, name.length), name.length};
    insert(tree, item, by_name);
    return item;
}

void topics_init(struct topics *topics) {
    *topics = (struct topics){0};
    list_init(&topics->channels);
}

struct topic *topics_find(const struct topics *topics, enum topic_kind kind, struct slice name) {
    return find(&topics->by_name[kind], &name, by_name);
}

struct topic_tie *topics_find_tie(const struct topics *topics,
                                  const struct topic_reader *subscriber, enum topic_kind kind,
                                  struct slice name) {
    struct topic_tie key = {.topic = topics_find(topics, kind, name)};
    return find(&subscriber->by_topic, &key, by_topic);
}

static struct stem *stem_for(struct topics *topics, struct slice pattern) {
    struct slice name = {pattern.bytes, 0};
    while (name.length < MIN(pattern.length, (size_t)MAX_STEM_BYTES) &&
           !strchr("*?[\\", pattern.bytes[name.length]))
        name.length++;
    struct stem *stem = find(&topics->stems, &name, by_name);
    if (stem) return stem;
    stem = add_named(&topics->stems, sizeof *stem, name);
    list_init(&stem->patterns);
    topics->stems_by_length[name.length]++;
    return stem;
}

static struct topic *topic_for(struct topics *topics, enum topic_kind kind, struct slice name) {
    struct topic *topic = topics_find(topics, kind, name);
    if (topic) return topic;
    topic = add_named(&topics->by_name[kind], sizeof *topic, name);
    list_init(&topic->subscriptions);
    if (kind == TOPIC_PATTERN) topic->stem = stem_for(topics, name);
    list_append(topic->stem ? &topic->stem->patterns : &topics->channels, &topic->in_group);
    topics->counts[kind]++;
    return topic;
}

static void forget_topic(struct topics *topics, enum topic_kind kind, struct topic *topic) {
    struct stem *stem = topic->stem;
    list_remove(&topic->in_group);
    tdelete(topic, &topics->by_name[kind], by_name);
    topics->counts[kind]--;
    free(topic);
    if (!stem || !list_is_empty(&stem->patterns)) return;
    topics->stems_by_length[stem->name.length]--;
    tdelete(stem, &topics->stems, by_name);
    free(stem);
}

static void join(struct topics *topics, struct topic_reader *subscriber, enum topic_kind kind,
                 struct topic *topic) {
    struct topic_tie *tie = must_allocate(sizeof *tie);
    *tie = (struct topic_tie){.topic = topic, .subscriber = subscriber};
    insert(&subscriber->by_topic, tie, by_topic);
    topics->subscriber_count += subscription_count(subscriber) == 0;
    if (subscriber->counts[kind]++ == 0) list_init(&subscriber->subscriptions[kind]);
    list_append(&subscriber->subscriptions[kind], &tie->in_subscriber);
    subscriber->name_bytes += topic->name.length;
    list_append(&topic->subscriptions, &tie->in_topic);
    topic->subscriber_count++;
}

static void part(struct topics *topics, enum topic_kind kind, struct topic_tie *tie) {
    struct topic_reader *subscriber = tie->subscriber;
    struct topic *topic = tie->topic;
    tdelete(tie, &subscriber->by_topic, by_topic);
    list_remove(&tie->in_subscriber);
    list_remove(&tie->in_topic);
    free(tie);
    subscriber->counts[kind]--;
    subscriber->name_bytes -= topic->name.length;
    topics->subscriber_count -= subscription_count(subscriber) == 0;
    if (--topic->subscriber_count == 0) forget_topic(topics, kind, topic);
}

void topics_set(struct topics *topics, struct topic_reader *subscriber, enum topic_kind kind,
                struct slice name, bool subscribes) {
    struct topic_tie *tie = topics_find_tie(topics, subscriber, kind, name);
    if (subscribes && !tie) join(topics, subscriber, kind, topic_for(topics, kind, name));
    if (!subscribes && tie) part(topics, kind, tie);
}

void topics_leave(struct topics *topics, struct topic_reader *subscriber) {
    for (enum topic_kind kind = 0; kind < TOPIC_KINDS; kind++)
        if (subscriber->counts[kind])
            LIST_EACH (tie, &subscriber->subscriptions[kind], struct topic_tie, in_subscriber)
                part(topics, kind, tie);
}

void topics_list(const struct topic_reader *subscriber, enum topic_kind kind,
                 struct columns *names) {
    if (subscriber->counts[kind] == 0) return;
    LIST_EACH (tie, &subscriber->subscriptions[kind], struct topic_tie, in_subscriber)
        columns_put_bytes(names, tie->topic->name);
}

struct topic_search topics_match(const struct topics *topics, struct slice channel,
                                 topic_visitor *visit, void *context) {
    struct topic_search search = {0};
    const struct topic *exact = topics_find(topics, TOPIC_CHANNEL, channel);
    if (exact) visit(context, exact);
    if (!topics->stems) return search;

    for (size_t length = 0; length <= MIN(channel.length, (size_t)MAX_STEM_BYTES); length++) {
        if (topics->stems_by_length[length] == 0) continue;
        struct stem *stem = find(&topics->stems, &(struct slice){channel.bytes, length}, by_name);
        if (!stem) continue;
        LIST_EACH (pattern, &stem->patterns, struct topic, in_group) {
            struct glob_result result = glob_match(pattern->name, channel);
            search.steps += result.steps;
            search.is_too_costly =
                result.verdict == GLOB_TOO_COSTLY || search.steps > MAX_SEARCH_STEPS;
            if (search.is_too_costly) return search;
            if (result.verdict == GLOB_MATCHES) visit(context, pattern);
        }
    }
    return search;
}
