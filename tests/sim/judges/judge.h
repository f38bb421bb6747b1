/* Fails the run when a promise is broken. It judges what users would suffer, not the rules that
 * prevent it, so that a broken rule shows only if it matters. */
#pragma once

#include "tests/sim/faults/faults.h"
#include "tests/sim/node/insight.h"

enum effort { EFFORT_TURN, EFFORT_DIAL, EFFORT_REQUEST, EFFORT_LOG_LINE, EFFORT_COUNT };

struct judge {
    struct view view; /* the last one written; it outlives a wipe */
    bool was_wiped;   /* and no view was written since */

    uint64_t led_cluster_id; /* the latest to have had a leader */
    /* Since the cluster was last whole. */
    bool may_lose_entries, has_crashed;
    bool has_whole_save; /* a member of the view that the last reset replaced stopped cleanly */
    unsigned warm_restart_count;

    /* In a gentle run, from the first time that the cluster is whole. */
    bool expects_no_errors;

    struct record_of_node {
        struct glimpse glimpse;
        uint64_t licensed_cluster_id; /* the operator, or --reset-after, let it found this one */
        uint64_t excused_until_us;    /* its own Redis client may see errors */
        uint64_t distant_since_us;    /* 0 unless its round trip is above the lease */
        uint64_t saved_incarnation;   /* that its files hold since a clean stop, or 0 */
        uint64_t second;
        unsigned efforts[EFFORT_COUNT]; /* in that second */
    } nodes[MOST_NODES];
};

/* These hear of what has just happened. */
void judge_turn(struct world *world, const struct host *host);
void judge_effort(struct world *world, const struct host *host, enum effort effort);
void judge_log_line(struct world *world, const struct host *host, const char *line);
void judge_request(struct world *world, const struct host *host,
                   const struct election_request *request);
void judge_view(struct world *world, unsigned writer, const struct view *view);
void judge_wipe(struct world *world);
void judge_fault(struct world *world, const struct fault *fault);
void judge_fault_end(struct world *world, const struct fault *fault);
void judge_ending(struct world *world, const struct host *host, enum ending ending);
void judge_founding(struct world *world, const struct host *host, unsigned loaded_keys);
void judge_error(struct world *world, unsigned client, uint64_t since_us, const char *text);

/* Something has happened after which a restart need not bring every entry back. */
void judge_excuse_loss(struct world *world);

/* The cluster is whole again, so no error has an excuse from now on. */
void judge_recovery(struct world *world);

/* False while the copies cannot be compared, as they are at different places in the log. */
bool judge_copies(struct world *world);

/* At the end. False if the checker could not decide. */
bool judge_history(struct world *world);
