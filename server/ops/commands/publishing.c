/* PUBLISH and PUBSUB. */
#include "proto/base/bounds.h"
#include "server/ops/arguments.h"
#include "server/ops/glob.h"
#include "server/ops/handlers.h"
#include "server/ops/listening/topics.h"
#include "server/ops/transactions/transaction.h"

enum { STEPS_PER_WORK = 32 };

static void count_receivers(void *count, const struct topic *topic) {
    *(size_t *)count += topic->subscriber_count;
}

void run_publish(struct execution *run) {
    struct turn *turn = &run->turn;
    struct slice channel = run->args[1], message = run->args[2];
    if (channel.length > MAX_CHANNEL_BYTES || message.length > MAX_VALUE_BYTES) {
        reply_error(run->reply, "ERR a channel's name may have %zu KiB, and a message %zu MiB",
                    MAX_CHANNEL_BYTES / KIB, MAX_VALUE_BYTES / MIB);
        return;
    }
    size_t receivers = 0, bytes = channel.length + message.length;
    struct topic_search search = topics_match(turn->topics, channel, count_receivers, &receivers);
    turn->work += 1 + receivers + search.steps / STEPS_PER_WORK + bytes / BYTES_PER_WORK;
    if (search.is_too_costly) {
        reply_error(run->reply, "ERR the subscribers' patterns take too long to match against this "
                                "channel; use a shorter name");
        return;
    }
    /* Even with no receiver: a node that is out of touch may have some. */
    if (!turn->transaction || transaction_charge(turn->transaction, bytes + 2 * sizeof(uint64_t))) {
        columns_put_bytes(turn->messages, channel);
        columns_put_bytes(turn->messages, message);
    }
    reply_integer(run->reply, (int64_t)receivers);
}

static void resume_at(struct execution *run, const struct topic *channel) {
    struct task *task = execution_postpone(run);
    task->cursor = channel->serial;
    task->next_name.length = 0;
    buffer_append(&task->next_name, channel->name);
}

/* Like KEYS it may take many turns, but a script gives it only one. */
static void list_channels(struct execution *run, struct slice pattern) {
    struct turn *turn = &run->turn;
    struct task *task = execution_task(run);
    const struct topic *channel = topics_first_channel(
        turn->topics, task->cursor ? task->cursor : UINT64_MAX, buffer_slice(&task->next_name));
    task->listing.results.form = run->reply->form;
    for (size_t steps = 0; channel; channel = topics_next_channel(turn->topics, channel)) {
        if (turn->work >= TURN_WORK && steps && !turn->transaction) {
            resume_at(run, channel);
            return;
        }
        struct glob_result result = glob_match(pattern, channel->name);
        steps += result.steps;
        turn->work += 1 + result.steps / STEPS_PER_WORK;
        if (result.verdict == GLOB_MATCHES) listing_add(&task->listing, channel->name);
        if (result.verdict == GLOB_TOO_COSTLY || steps > MAX_SEARCH_STEPS ||
            columns_size(&task->listing.results.columns) > MAX_VALUE_BYTES) {
            reply_error(run->reply, "ERR the channels take too long to list; use a simpler pattern "
                                    "that fewer of them match");
            return;
        }
    }
    reply_listing(run->reply, &task->listing);
}

static void count_subscribers(struct execution *run) {
    reply_array(run->reply, 2 * (run->arg_count - 2));
    for (size_t i = 2; i < run->arg_count; i++) {
        const struct topic *channel = topics_find(run->turn.topics, TOPIC_CHANNEL, run->args[i]);
        reply_bytes(run->reply, run->args[i]);
        reply_integer(run->reply, channel ? (int64_t)channel->subscriber_count : 0);
    }
    run->turn.work += run->arg_count;
}

static void describe_subcommands(struct reply *reply) {
    reply_array(reply, 3);
    reply_status(reply, "PUBSUB CHANNELS [pattern]: the channels that have subscribers");
    reply_status(reply, "PUBSUB NUMSUB [channel ...]: how many subscribers each has");
    reply_status(reply, "PUBSUB NUMPAT: how many patterns have subscribers");
}

void run_pubsub(struct execution *run) {
    struct slice verb = run->args[1];
    if (slice_is_word(verb, "help"))
        describe_subcommands(run->reply);
    else if (slice_is_word(verb, "numsub"))
        count_subscribers(run);
    else if (slice_is_word(verb, "channels") && run->arg_count <= 3)
        list_channels(run, run->arg_count == 3 ? run->args[2] : SLICE("*"));
    else if (slice_is_word(verb, "channels"))
        reply_error(run->reply,
                    "ERR unknown subcommand or wrong number of arguments for '%.*s'. Try PUBSUB "
                    "HELP.",
                    QUOTED(verb));
    else if (!slice_is_word(verb, "numpat"))
        reply_error(run->reply, "ERR unknown subcommand '%.*s'. Try PUBSUB HELP.", QUOTED(verb));
    else if (run->arg_count > 2)
        reply_error(run->reply, "ERR wrong number of arguments for 'pubsub|numpat' command");
    else
        reply_integer(run->reply, (int64_t)run->turn.topics->counts[TOPIC_PATTERN]);
}
