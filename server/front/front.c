/* The lives of the front, its connections and their workspaces. */
#include <stdio.h>
#include <stdlib.h>

#include "server/front/connection.h"
#include "server/front/invalidation.h"
#include "server/front/local/local.h"
#include "server/front/resp/multi.h"
#include "server/front/settling.h"

/* A spare workspace that is larger is made anew at the next trim. */
#define LARGEST_RESTING_WORKSPACE_BYTES (512 * KIB)

enum { MAX_CALLER_NAME_BYTES = 64 };

struct front *front_open(const struct front_config *config, struct partition *partition,
                         struct instant now) {
    struct front *front = must_allocate_zeroed(1, sizeof *front);
    front->config = *config;
    front->passwords = passwords_of(config);
    front->partition = partition;
    front->local_counts = must_allocate_zeroed(local_row_count(), sizeof *front->local_counts);
    front->stats.started_boot_us = now.boot_us;
    budget_init(&front->budget, config->max_buffer_bytes,
                headroom_fit(config->headroom, CLIENT_BUFFER_BYTES));
    list_init(&front->connections);
    list_init(&front->notified);
    lobby_init(&front->lobby);
    list_init(&front->spare_workspaces);
    return front;
}

const struct front_config *front_configuration(const struct front *front) {
    return &front->config;
}

static void free_spare(struct front *front, struct workspace *workspace) {
    list_remove(&workspace->in_spares);
    front->spare_count--;
    input_free(&workspace->input);
    commands_free(&workspace->commands);
    commands_free(&workspace->errand.commands);
    columns_free(&workspace->call.reply.columns);
    columns_free(&workspace->call.notices.keys);
    columns_free(&workspace->notices.keys);
    for (size_t i = 0; i < OUTPUT_PARTS; i++) buffer_free(&workspace->output[i]);
    free(workspace);
}

static size_t capacity_of(const struct columns *columns) {
    return columns->numbers.capacity + columns->bytes.capacity;
}

static size_t workspace_size(const struct workspace *workspace) {
    return workspace->input.window.capacity + workspace->commands.args.capacity +
           workspace->commands.requests.capacity + workspace->errand.commands.args.capacity +
           workspace->errand.commands.requests.capacity +
           capacity_of(&workspace->call.reply.columns) + workspace->output[0].capacity +
           workspace->output[1].capacity + capacity_of(&workspace->notices.keys) +
           capacity_of(&workspace->call.notices.keys);
}

void front_trim(struct front *front) {
    size_t unneeded = front->fewest_spare_since_trim, position = 0;
    LIST_EACH (workspace, &front->spare_workspaces, struct workspace, in_spares)
        if (position++ < unneeded || workspace_size(workspace) > LARGEST_RESTING_WORKSPACE_BYTES)
            free_spare(front, workspace);
    front->fewest_spare_since_trim = front->spare_count;
    buffer_clear(&front->decoder.arena);
}

void *front_next_due(struct front *front, struct instant now) {
    struct share *share = budget_victim(&front->budget, now);
    if (!share) share = budget_release(&front->budget);
    return share ? CONTAINER_OF(share, struct connection, share)->host : NULL;
}

void *front_next_notified(struct front *front) {
    struct connection *connection = LIST_FRONT(&front->notified, struct connection, in_notified);
    if (!connection) return NULL;
    list_remove(&connection->in_notified);
    return connection->host;
}

struct workspace *workspace_take(struct connection *connection) {
    struct front *front = connection->front;
    struct list *spares = &front->spare_workspaces;
    struct workspace *workspace = LIST_ITEM(spares, spares->previous, struct workspace, in_spares);
    if (workspace) {
        list_remove(&workspace->in_spares);
        front->spare_count--;
        front->fewest_spare_since_trim = MIN(front->fewest_spare_since_trim, front->spare_count);
    } else {
        workspace = must_allocate_zeroed(1, sizeof *workspace);
        input_init(&workspace->input);
    }
    workspace->connection = connection;
    workspace->call.listener = &connection->listener;
    return connection->workspace = workspace;
}

void workspace_give_back(struct connection *connection) {
    struct front *front = connection->front;
    struct workspace *workspace = connection->workspace;
    connection->workspace = NULL;

    input_clear(&workspace->input);
    columns_clear(&workspace->call.reply.columns);
    notices_clear(&workspace->call.notices);
    notices_clear(&workspace->notices);
    for (size_t i = 0; i < OUTPUT_PARTS; i++) buffer_clear(&workspace->output[i]);
    workspace->parser = (struct resp_parser){0};
    workspace->job.batch.count = workspace->job.done = 0;
    workspace->call_state = CALL_UNUSED;
    workspace->reply_was_put_off = false;
    workspace->call.batch = (struct batch){0};
    workspace->outage = (struct outage){0};

    list_append(&front->spare_workspaces, &workspace->in_spares);
    front->spare_count++;
}

struct connection *connection_open(struct front *front, const uint8_t nonce[NONCE_BYTES],
                                   void *host) {
    const struct front_config *config = &front->config;
    struct connection *connection = must_allocate(sizeof *connection);
    *connection = (struct connection){
        .front = front,
        .host = host,
        .id = config->client_id_base + ++front->stats.accepted_connections,
        .listener.hear = invalidation_hear,
        .listener.receive = mailbox_receive,
    };
    memcpy(connection->nonce, nonce, NONCE_BYTES);
    share_init(&connection->share);
    list_init(&connection->in_notified);
    list_init(&connection->redirect.sources);
    list_init(&connection->redirect.in_sources);
    list_append(&front->connections, &connection->in_front);
    front->stats.open_connections++;
    lobby_enter(&front->lobby, &connection->stay);
    if (!config->password && lobby_can_admit(front)) lobby_leave(&connection->stay);
    return connection;
}

void connection_identify(struct connection *connection, const char *address,
                         const char *local_address, int descriptor, struct instant now) {
    struct profile *profile = &connection->profile;
    profile->address = strdup(address);
    profile->local_address = strdup(local_address);
    profile->descriptor = descriptor;
    profile->opened_boot_us = profile->active_boot_us = now.boot_us;
    connection_update_caller(connection);
}

/* It goes with every forwarded batch, so a long name is cut. */
void connection_update_caller(struct connection *connection) {
    struct profile *profile = &connection->profile;
    char text[MAX_ADDRESS_BYTES + 1 + MAX_CALLER_NAME_BYTES + 1];
    snprintf(text, sizeof text, "%s%s%.*s", profile->address ? profile->address : "",
             connection->name ? " " : "", MAX_CALLER_NAME_BYTES,
             connection->name ? connection->name : "");
    free(profile->caller);
    profile->caller = strdup(text);
    profile->caller_length = profile->caller ? strlen(text) : 0;
}

static void free_profile(struct profile *profile) {
    free(profile->caller);
    free(profile->address);
    free(profile->local_address);
    free(profile->library);
    free(profile->library_version);
}

static void connection_free(struct connection *connection) {
    if (connection->workspace) workspace_give_back(connection);
    budget_charge(&connection->front->budget, &connection->share, 0);
    list_remove(&connection->in_front);
    multi_reset(connection);
    names_free(&connection->tracking.prefixes);
    mailbox_clear(connection);
    free(connection->handshake);
    free(connection->name);
    free_profile(&connection->profile);
    free(connection);
}

void connection_close(struct connection *connection) {
    lobby_leave(&connection->stay);
    connection->front->stats.open_connections--;
    connection->closed = true;
    partition_leave(connection->front->partition, &connection->listener);
    invalidation_end(connection);
    budget_withdraw(&connection->front->budget, &connection->share);
    if (!connection->workspace || connection->workspace->call_state != CALL_IN_FLIGHT)
        connection_free(connection);
}

void *connection_call_finished(struct call *call) {
    struct workspace *workspace = CONTAINER_OF(call, struct workspace, call);
    struct connection *connection = workspace->connection;
    workspace->call_state = CALL_FINISHED;
    if (connection->closed) {
        connection_free(connection);
        return NULL;
    }
    settling_weigh_reply(connection);
    return connection->host;
}

void front_close(struct front *front) {
    LIST_EACH (connection, &front->connections, struct connection, in_front)
        connection_free(connection);
    LIST_EACH (workspace, &front->spare_workspaces, struct workspace, in_spares)
        free_spare(front, workspace);
    decoder_free(&front->decoder);
    buffer_free(&front->scratch);
    free(front->local_counts);
    free(front);
}
