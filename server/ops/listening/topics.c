#include "server/ops/listening/topics.h"

#define XXH_INLINE_ALL
#include <search.h>
#include <stdlib.h>
#include <xxhash.h>

struct stem {
    struct slice name;
    struct list patterns;
    size_t pattern_count; /* vacant ones too */
};

/* Topics and stems start with their name, which is their key. */
static int by_name(const void *left, const void *right) {
    return slice_compare(*(const struct slice *)left, *(const struct slice *)right);
}

static int by_subscriber(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const struct topic_tie *)left)->subscriber;
    uintptr_t b = (uintptr_t)((const struct topic_tie *)right)->subscriber;
    return (a > b) - (a < b);
}

static void *find(void *const *tree, const void *key, comparison_fn_t compare) {
    void **node = tfind(key, tree, compare);
    return node ? *node : NULL;
}

static void insert(void **tree, const void *item, comparison_fn_t compare) {
    if (!tsearch(item, tree, compare)) out_of_memory(sizeof(struct list));
}

static size_t tree_for(const struct name_index *index, struct slice name) {
    return XXH3_64bits(name.bytes, name.length) % COUNT_OF(index->trees);
}

static void *find_named(const struct name_index *index, struct slice name) {
    return find(&index->trees[tree_for(index, name)], &name, by_name);
}

static void *add_named(struct name_index *index, size_t size, struct slice name) {
    struct slice *item = memset(must_allocate(size + name.length), 0, size);
    *item = (struct slice){memcpy((char *)item + size, name.bytes, name.length), name.length};
    insert(&index->trees[tree_for(index, name)], item, by_name);
    return item;
}

static void free_named(struct name_index *index, void *item) {
    tdelete(item, &index->trees[tree_for(index, *(struct slice *)item)], by_name);
    free(item);
}

struct topic *topics_find(const struct topics *topics, enum topic_kind kind, struct slice name) {
    struct topic *topic = find_named(&topics->by_name[kind], name);
    return topic && topic->subscriber_count ? topic : NULL;
}

static struct topic_tie *find_tie(const struct topic *topic,
                                  const struct topic_reader *subscriber) {
    struct topic_tie key = {.subscriber = (struct topic_reader *)subscriber};
    return topic ? find(&topic->by_subscriber, &key, by_subscriber) : NULL;
}

struct topic_tie *topics_find_tie(const struct topics *topics,
                                  const struct topic_reader *subscriber, enum topic_kind kind,
                                  struct slice name) {
    return find_tie(topics_find(topics, kind, name), subscriber);
}

static bool is_special(char byte) {
    return byte == '*' || byte == '?' || byte == '[' || byte == '\\';
}

static struct stem *stem_for(struct topics *topics, struct slice pattern) {
    struct slice name = {pattern.bytes, 0};
    while (name.length < MIN(pattern.length, (size_t)MAX_STEM_BYTES) &&
           !is_special(pattern.bytes[name.length]))
        name.length++;
    struct stem *stem = find_named(&topics->stems, name);
    if (stem) return stem;
    stem = add_named(&topics->stems, sizeof *stem, name);
    list_init(&stem->patterns);
    topics->stems_by_length[name.length]++;
    return stem;
}

static struct topic *add_topic(struct topics *topics, enum topic_kind kind, struct slice name) {
    struct topic *topic = add_named(&topics->by_name[kind], sizeof *topic, name);
    list_init(&topic->subscriptions);
    topic->serial = ++topics->last_serial;
    if (topics->counts[kind]++ == 0 && kind == TOPIC_CHANNEL) list_init(&topics->channels);
    if (kind == TOPIC_PATTERN) {
        topic->stem = stem_for(topics, name);
        topic->stem->pattern_count++;
    }
    list_append(topic->stem ? &topic->stem->patterns : topics->channels.next, &topic->in_group);
    return topic;
}

/* Hides a topic whose last subscriber goes. Taking it out of the index is what takes long. */
static void vacate(struct topics *topics, enum topic_kind kind, struct topic *topic) {
    topics->counts[kind]--;
    list_remove(&topic->in_group);
    if (topics->vacant_count++ == 0) list_init(&topics->vacant);
    list_append(&topics->vacant, &topic->in_group);
}

static void forget_vacant(struct topics *topics, struct topic *topic) {
    struct stem *stem = topic->stem;
    list_remove(&topic->in_group);
    topics->vacant_count--;
    tdestroy(topic->by_subscriber, free);
    free_named(&topics->by_name[stem ? TOPIC_PATTERN : TOPIC_CHANNEL], topic);
    if (!stem || --stem->pattern_count > 0) return;
    topics->stems_by_length[stem->name.length]--;
    free_named(&topics->stems, stem);
}

bool topics_tidy(struct topics *topics, size_t most) {
    for (; topics->vacant_count && most; most--)
        forget_vacant(topics, CONTAINER_OF(topics->vacant.next, struct topic, in_group));
    return topics->vacant_count > 0;
}

static struct topic *topic_for(struct topics *topics, enum topic_kind kind, struct slice name) {
    struct topic *topic = find_named(&topics->by_name[kind], name);
    if (topic && topic->subscriber_count) return topic;
    /* A vacant one goes for each that comes, so they cannot pile up. */
    if (topic)
        forget_vacant(topics, topic);
    else
        topics_tidy(topics, 1);
    return add_topic(topics, kind, name);
}

static void join(struct topics *topics, struct topic_reader *subscriber, enum topic_kind kind,
                 struct topic *topic) {
    struct topic_tie *tie = must_allocate(sizeof *tie);
    *tie = (struct topic_tie){.topic = topic, .subscriber = subscriber};
    insert(&topic->by_subscriber, tie, by_subscriber);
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
    list_remove(&tie->in_subscriber);
    subscriber->counts[kind]--;
    subscriber->name_bytes -= topic->name.length;
    topics->subscriber_count -= subscription_count(subscriber) == 0;
    if (--topic->subscriber_count == 0) {
        vacate(topics, kind, topic); /* the tie is freed with it */
        return;
    }
    tdelete(tie, &topic->by_subscriber, by_subscriber);
    list_remove(&tie->in_topic);
    free(tie);
}

void topics_set(struct topics *topics, struct topic_reader *subscriber, enum topic_kind kind,
                struct slice name, bool subscribes) {
    struct topic *topic =
        subscribes ? topic_for(topics, kind, name) : topics_find(topics, kind, name);
    struct topic_tie *tie = find_tie(topic, subscriber);
    if (subscribes && !tie) join(topics, subscriber, kind, topic);
    if (subscribes || !tie) return;
    part(topics, kind, tie);
    if (topic->subscriber_count == 0) forget_vacant(topics, topic);
}

void topics_leave(struct topics *topics, struct topic_reader *subscriber) {
    for (enum topic_kind kind = 0; kind < TOPIC_KINDS; kind++)
        if (subscriber->counts[kind])
            LIST_EACH (tie, &subscriber->subscriptions[kind], struct topic_tie, in_subscriber)
                part(topics, kind, tie);
}

void topics_list(const struct topic_reader *subscriber, enum topic_kind kind, size_t most,
                 struct columns *names) {
    if (subscriber->counts[kind] == 0) return;
    LIST_EACH (tie, &subscriber->subscriptions[kind], struct topic_tie, in_subscriber) {
        if (most-- == 0) return;
        columns_put_bytes(names, tie->topic->name);
    }
}

const struct topic *topics_next_channel(const struct topics *topics, const struct topic *channel) {
    return LIST_ITEM(&topics->channels, channel->in_group.next, struct topic, in_group);
}

const struct topic *topics_first_channel(const struct topics *topics, uint64_t serial,
                                         struct slice likely_name) {
    if (topics->counts[TOPIC_CHANNEL] == 0) return NULL;
    const struct topic *channel = topics_find(topics, TOPIC_CHANNEL, likely_name);
    if (channel && channel->serial == serial) return channel;
    channel = LIST_FRONT(&topics->channels, struct topic, in_group);
    while (channel && channel->serial > serial) channel = topics_next_channel(topics, channel);
    return channel;
}

struct topic_search topics_match(const struct topics *topics, struct slice channel,
                                 topic_visitor *visit, void *context) {
    struct topic_search search = {0};
    const struct topic *exact = topics_find(topics, TOPIC_CHANNEL, channel);
    if (exact) visit(context, exact);
    if (topics->counts[TOPIC_PATTERN] == 0) return search;

    for (size_t length = 0; length <= MIN(channel.length, (size_t)MAX_STEM_BYTES); length++) {
        if (topics->stems_by_length[length] == 0) continue;
        struct stem *stem = find_named(&topics->stems, (struct slice){channel.bytes, length});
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
