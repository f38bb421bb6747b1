/* One node's share of the cluster: the data, and all the logic that elects, replicates and
 * forwards. With no ZooKeeper it is a cluster of one.
 *
 * It reads no clock and opens no socket. The host reports what happened, with the time, and then
 * takes actions until there are none, so no step is ever re-entered. Before it sleeps, the host
 * calls partition_turn, takes actions again, and sends the output of every link. */
#pragma once

#include "election/election.h"
#include "proto/frame.h"
#include "server/cluster/call.h"
#include "server/data/dataset.h"
#include "server/disk/disk.h"
#include "server/store/headroom.h"

struct partition;

/* Read it after the input that it goes with has arrived: leases depend on that. */
struct instant {
    uint64_t boot_us; /* CLOCK_BOOTTIME */
    uint64_t wall_ms;
};

struct partition_config {
    char node_id[MAX_NAME_BYTES + 1];
    char address[MAX_ADDRESS_BYTES + 1]; /* the advertised one */
    bool standalone;
    size_t cluster_size;
    uint64_t max_memory;
    struct headroom headroom;
    struct cache_settings default_cache;
    uint64_t failure_timeout_us;
    uint64_t reset_after_us; /* 0 for never */
    size_t backlog_bytes;    /* log kept for followers that are briefly away */
    uint64_t tracking_bytes; /* for the keys that clients hold copies of; 0 for the default */
    uint64_t random_seed;    /* all the randomness that the partition gets */

    uint64_t (*clock_us)(void); /* reads boot_us, for script budgets and timings; may be NULL */
    uint64_t script_timeout_us; /* 0 for the default */

    struct files *files; /* NULL to save nothing */
    const char *cluster; /* its name, for the files */
    uint64_t save_interval_us;
};

/* From this size on, a payload is passed on in its buffer and not copied. */
#define LARGE_FRAME_BYTES (64 * KIB)

/* A connection to another node, after its handshake. The partition allocates and frees it. */
struct link {
    /* Frames to send. The host takes bytes from the front, or swaps the buffer for an empty one. */
    struct buffer output;
    /* If the host `sends_loans`, a turn may lend records to the output, and a frame the values of
     * its answer. Right after either, the host sends what it can and ends the loans. */
    struct loans loans;
    bool sends_loans;
    /* NULL, or a buffer that holds only the reported frame's payload. The partition may take it. */
    struct buffer *lone_payload;
    size_t unsent_bytes; /* the host keeps this current: taken, but not yet in the kernel */
    bool refused; /* the host sets this if a node answered our dial, but the handshake failed */
    void *host;   /* the host's own */
};

struct action {
    enum action_kind {
        ACTION_FINISH,   /* `call` has finished */
        ACTION_DIAL,     /* connect `link` to `text`; report that it opened, or that it closed */
        ACTION_CLOSE,    /* send what `link` has left, close it, and report nothing more about it */
        ACTION_ELECTION, /* perform `request` */
        ACTION_LOG,      /* print `text` as one line */
        ACTION_EXIT,     /* end the process: cleanly, or with `text` as the error */
    } kind;
    /* Valid until the next call of a partition function; a link, until it is closed. */
    struct call *call;
    struct link *link;
    const struct election_request *request;
    const char *text;
};

/* What a client needs to find the leader. The strings last until the next event. */
struct route {
    uint64_t version; /* changes when anything but `position` does */
    bool leads;
    const char *leader_address; /* "" while there is none */
    uint64_t epoch;
    struct position position;
    const struct identity *members;
    size_t member_count;
};

struct partition *partition_open(const struct partition_config *config, struct instant now);

/* Unfinished calls are forgotten, and all links are freed. */
void partition_close(struct partition *partition);

/* True if the call has finished already. Otherwise ACTION_FINISH will say when. */
bool partition_submit(struct partition *partition, struct call *call, struct instant now);

/* From now on the listener wants this, which is copied. Not while it has a call in flight. */
void partition_listen(struct partition *partition, struct listener *listener,
                      const struct interest *interest, struct instant now);

/* From now on the listener gets the messages for this name, or no longer does. First it gets all
 * that this node knows to be committed. The leader hears of it before the listener's next call. */
void partition_subscribe(struct partition *partition, struct listener *listener,
                         enum topic_kind kind, struct slice name, bool subscribes,
                         struct instant now);

/* The subscriptions of this node's listeners. */
const struct topics *partition_topics(const struct partition *partition);

/* Its client has gone, or will send no more: it hears nothing further, and a call of its that
 * sleeps finishes soon, as not applied. Call it before the listener is freed. Cheap if the leader
 * never had to know it. */
void partition_leave(struct partition *partition, struct listener *listener);

/* Another node dialled us, and has passed the handshake. */
struct link *partition_link_accepted(struct partition *partition, struct instant now);
void partition_link_opened(struct partition *partition, struct link *link, struct instant now);
void partition_link_frame(struct partition *partition, struct link *link, const struct frame *frame,
                          struct instant now);

/* Part of a large frame has arrived, so the other node is not silent. */
void partition_link_progress(struct partition *partition, struct link *link, struct instant now);

/* The connection failed or ended. The host must not use the link again. */
void partition_link_closed(struct partition *partition, struct link *link, const char *cause,
                           struct instant now);

void partition_election_event(struct partition *partition, const struct election_event *event,
                              struct instant now);

/* Begins a clean stop, which ends in ACTION_EXIT within a few seconds. */
void partition_stop(struct partition *partition, struct instant now);

/* After ACTION_EXIT, in place of all events and turns: one slice of the last save. Take the
 * actions, which only log, and call it again until DISK_CLOSED; after DISK_WAITING, once a chore
 * ends. */
enum disk_progress partition_wind_down(struct partition *partition, struct instant now);

/* After that: why the files are not as they should be, or NULL. */
const char *partition_disk_failure(const struct partition *partition);

/* Ships this turn's writes as one record, runs timers, and does one slice of long work. Returns
 * the boot time by which it wants the next turn; one that is not in the future means at once. */
uint64_t partition_turn(struct partition *partition, struct instant now);

/* True if a turn is due because of what has happened since the last one. */
bool partition_wants_turn(const struct partition *partition);

bool partition_next_action(struct partition *partition, struct action *action);

struct route partition_route(const struct partition *partition);

/* NULL if this node is in sync and can reach a leader. Otherwise why not, for anybody to read. */
const char *partition_hindrance(struct partition *partition, struct instant now);

/* Appends the lines of a section, as in INFO: Settings, Memory or Keyspace; and on the leader,
 * Clients, Stats or Commandstats too. Nothing for another title. */
void partition_write_figures(const struct partition *partition, const char *title,
                             struct buffer *text);

/* "connected", "disconnected", or "none" for a node that runs alone. */
const char *partition_zookeeper_state(const struct partition *partition);

/* Appends this node's metrics, in Prometheus's text format. */
void partition_write_metrics(const struct partition *partition, struct buffer *text);

/* This node's copy, for statistics. */
const struct dataset *partition_dataset(const struct partition *partition);
