/* What the files of server/front share. Hosts use front.h.
 *
 * A protocol turns input into a job: a batch of commands. connection.c runs the job part by part,
 * each either one call or some commands answered here, and the protocol turns each part's reply
 * into output. settling.c ends the round. */
#pragma once

#include "proto/base/decimal.h"
#include "server/front/access.h"
#include "server/front/budget.h"
#include "server/front/input.h"
#include "server/front/lobby.h"
#include "server/front/mailbox.h"
#include "server/front/names.h"
#include "server/front/resp/parser.h"
#include "server/ops/transactions/watches.h"

#define TOO_MANY_CLIENTS "the node has too many clients; raise its limit of open files"
#define TOO_MANY_PREFIXES "a connection may track 256 prefixes"
#define PREFIX_TOO_LONG "a tracked prefix may have 1024 bytes"

/* For a command that this node answers, and that takes a list. */
enum { MAX_LISTED_WORDS = 64 };

struct context;

struct front {
    struct front_config config;
    struct passwords passwords;
    struct partition *partition;
    struct decoder decoder;
    struct buffer scratch; /* empty between uses */
    struct loans loans;    /* of the output of the connection that has just run */
    struct list connections;
    struct list notified; /* connections that need a round for their notices */
    struct budget budget;
    struct lobby lobby;
    size_t mail_bytes; /* of the messages that wait in any mailbox */

    struct list spare_workspaces; /* the most recently used is last */
    size_t spare_count, fewest_spare_since_trim;

    struct command_count *local_counts; /* for each row of local/rows.h */

    struct front_stats {
        uint64_t started_boot_us;
        uint64_t open_connections, accepted_connections, rejected_connections;
        uint64_t commands;
        uint64_t accepted_at_reset;
    } stats;
};

struct job {
    struct batch batch;
    size_t done;

    /* Only for a native Request. */
    struct ticket ticket;
    uint64_t deadline_boot_us;
    char cache[MAX_NAME_BYTES + 1];
};

/* All that a connection needs only while it is busy. Idle ones give it back. */
struct workspace {
    struct list in_spares;
    struct connection *connection;
    struct input input;
    struct resp_parser parser;
    struct commands commands;
    struct job job;
    enum { CALL_UNUSED, CALL_IN_FLIGHT, CALL_FINISHED } call_state;
    struct call call; /* its reply also serves the commands that are answered here */
    bool reply_was_put_off;
    unsigned costly_count; /* of local commands, in this step or this transaction */
    bool finishes_exec;    /* so a local command cannot wait for another call */
    struct buffer output[OUTPUT_PARTS];
    struct notices notices; /* not yet in the output */

    /* What a call asks in place of a local command that has to hear from the leader. */
    struct probe {
        enum probe_purpose {
            PROBE_SELECT,   /* only the leader knows whether a name is a cache's */
            PROBE_TRACKING, /* it must know the prefixes before the client relies on them */
            PROBE_WATCH,    /* these two send the errand */
            PROBE_EXEC,
            PROBE_MESSAGES, /* channels.c explains these two */
            PROBE_SUBSCRIPTIONS,
            PROBE_FIGURES, /* see consulting.h */
            PROBE_RELAY,   /* its reply is the command's */
        } purpose;
        struct slice cache;
        struct request request;                   /* with no row, any cheap read will do */
        struct slice words[2 + MAX_LISTED_WORDS]; /* for the request */

        /* For PROBE_FIGURES: the handler that waits, and its arguments. */
        void (*read)(struct context *context, struct slice figures);
        const struct slice *args;
        size_t arg_count;
    } probe;
    struct errand {
        struct commands commands;
        char digits[2][MAX_DECIMAL_BYTES];
    } errand;

    /* After a RESP call has timed out, the rest of its pipeline fails at once while this holds. */
    struct outage {
        uint64_t until_boot_us, route_version;
    } outage;
};

/* What CLIENT TRACKING has set. All zeros is off. */
struct tracking {
    bool on, broadcasts, ignores_own;
    enum opting { OPTING_NONE, OPTING_IN, OPTING_OUT } opting;
    bool excepts_next;    /* CLIENT CACHING came just before */
    uint64_t redirect_id; /* 0 for none; it stays when that connection closes */
    bool redirect_broken; /* a notice has found that connection gone */
    struct names prefixes;
};

/* What is kept only to describe a connection. It owns the strings, which may be NULL. */
struct profile {
    uint64_t active_boot_us, commands;
    const struct op *last_op; /* or NULL, and then: */
    const struct local *last_local;
    char *caller; /* for its calls */
    size_t caller_length;
    uint64_t opened_boot_us;
    char *address, *local_address, *library, *library_version;
    int descriptor;
};

struct connection {
    struct front *front;
    struct workspace *workspace; /* NULL while idle */
    void *host;
    enum protocol { PROTOCOL_UNKNOWN, PROTOCOL_RESP, PROTOCOL_NATIVE } protocol;
    enum reply_form form;
    enum connection_fate ending; /* no more commands run unless it is CONNECTION_OPEN */
    /* CLIENT REPLY's. A SKIP has no reply itself, and then silences one command. */
    enum replying { REPLYING_ON, REPLYING_OFF, REPLYING_SKIP_ASKED, REPLYING_SKIP } replying;
    bool trusted;    /* has proved the password, if there is one */
    bool read_only;  /* and it was the read-only one */
    bool input_came; /* since the last round */
    bool killed;     /* by CLIENT KILL: it ends whatever is unsent */
    bool input_ended, output_failed, closed;
    char cache[MAX_NAME_BYTES + 1]; /* as SELECT gave it; empty for the default cache */

    size_t unsent_bytes;      /* as the host last said */
    size_t offered_bytes;     /* unsent and in the output, after the last run */
    size_t sending_bytes;     /* the whole of the write that has unsent bytes */
    size_t enough_lent_bytes; /* grows while its socket takes all that is lent */
    struct share share;
    uint64_t route_version; /* the last that a native client was told */

    struct listener listener;
    struct list in_notified;
    struct redirect {
        struct connection *target; /* gets this one's notices; or NULL */
        struct list sources, in_sources;
    } redirect;
    struct tracking tracking;
    struct queue *queue;       /* between MULTI and its end: see multi.h */
    struct watch_span watched; /* `last` stays when `first` goes back to 0 */
    struct mailbox mailbox;
    enum { SUBSCRIBING_NONE, SUBSCRIBING_CAUGHT_UP, SUBSCRIBING_APPLIED } subscribing;

    uint64_t id;
    struct profile profile;
    const char *complaint;
    char *name; /* CLIENT SETNAME's, or NULL */
    struct list in_front;
    struct stay stay;
    uint8_t nonce[NONCE_BYTES];
    struct handshake *handshake; /* only while a native caller is not yet welcome */
};

struct workspace *workspace_take(struct connection *connection);
void workspace_give_back(struct connection *connection);

/* After its address or its name has changed. */
void connection_update_caller(struct connection *connection);

static inline struct workspace *workspace_of(struct connection *connection) {
    return connection->workspace ? connection->workspace : workspace_take(connection);
}

static inline bool has_job(const struct workspace *workspace) {
    return workspace->job.done < workspace->job.batch.count;
}

/* Whether a run would get anywhere now. */
bool connection_has_work(const struct connection *connection);

/* Starts a message that answers no command. RESP2 gets an array. */
void resp_push(struct reply *reply, struct slice kind, size_t following_count);

/* The protocols. Each `read` takes the next piece of input, which may set a job or end the
 * connection; it returns 0, or how long the unparsed input must be for it to go on. Each `answer`
 * reports on the job's next `count` commands, and returns how many of them it has dealt with. */
size_t resp_read(struct connection *connection);
size_t resp_answer(struct connection *connection, size_t count, enum verdict verdict,
                   struct instant now);
size_t native_read(struct connection *connection, struct instant now);
size_t native_answer(struct connection *connection, size_t count, enum verdict verdict);
void resp_invalidate(struct connection *connection, const struct notices *notices);
void resp_report_broken_redirect(struct connection *connection);
void native_invalidate(struct connection *connection, const struct notices *notices,
                       bool after_response);

/* Turns the reply to a PROBE_FIGURES, or the lack of one, into its command's. */
void consulting_finish(struct connection *connection, struct instant now);

static inline bool is_probing(const struct workspace *workspace) {
    const void *requests = workspace->call.batch.requests;
    return requests == &workspace->probe.request ||
           (requests && requests == workspace->errand.commands.requests.bytes);
}

/* In RESP2 a subscriber could not tell replies from messages, so most commands are refused. */
static inline bool only_listens(const struct connection *connection) {
    return subscription_count(&connection->listener.subscriber) && connection->form == REPLY_RESP2;
}

/* `name` is one that a cache has. */
void resp_select(struct connection *connection, struct slice name);

/* Fill in the call's ticket, timeout and `writes`. False if there is no time left to submit it. */
bool resp_prepare(struct connection *connection, struct call *call, struct instant now);
bool native_prepare(struct connection *connection, struct call *call, struct instant now);
