#include "client/src/engine/dispatch.h"

#include <stdio.h>

#include "client/src/operations/translate.h"

enum {
    MAX_FLIGHT_COMMANDS = 1024,
    MAX_VERDICT_MARGIN_US = 100000,
    RETRY_PAUSE_US = 10000,
    FRESH_POINT_US = 3000000,
    EXPIRY_GRAIN_US = 2000, /* expiry looks at every job, so it must not run for each */
};

/* A single command may be larger. */
#define MAX_FLIGHT_BYTES (2 * MIB)

void dispatch_init(struct dispatch *dispatch, uint64_t session) {
    *dispatch = (struct dispatch){.session = session, .next_seq = 1, .expiry_us = UINT64_MAX};
    list_init(&dispatch->jobs);
    list_init(&dispatch->finished);
}

void dispatch_free(struct dispatch *dispatch) {
    columns_free(&dispatch->flight.commands);
}

/* The first operation from `index` on that the near cache has not answered. */
static size_t next_unserved(const struct client_job *job, size_t index) {
    while (job->served && index < job->count && job->results[index].type == ZC_BYTES) index++;
    return index;
}

/* A job that needs no node finishes in its turn, unless that could be after its deadline. */
static void add_served(struct dispatch *dispatch, struct client_job *job) {
    struct list *queue = &dispatch->finished;
    for (struct list *at = dispatch->jobs.previous; at != &dispatch->jobs; at = at->previous) {
        struct client_job *earlier = CONTAINER_OF(at, struct client_job, in_dispatch);
        if (earlier->deadline_us > job->deadline_us) continue;
        queue = &earlier->followers;
        break;
    }
    list_append(queue, &job->in_dispatch);
}

void dispatch_add(struct dispatch *dispatch, struct client_job *job, uint64_t now_us) {
    job->settled = next_unserved(job, 0);
    if (job->settled == job->count) {
        add_served(dispatch, job);
        return;
    }
    list_init(&job->followers);
    uint64_t left_us = job->deadline_us - MIN(now_us, job->deadline_us);
    job->send_by_us = job->deadline_us - MIN(left_us / 16, MAX_VERDICT_MARGIN_US);
    if (list_is_empty(&dispatch->jobs)) dispatch->expiry_us = UINT64_MAX;
    dispatch->expiry_us = MIN(dispatch->expiry_us, job->send_by_us);
    list_append(&dispatch->jobs, &job->in_dispatch);
}

void dispatch_learn(struct dispatch *dispatch, struct history_point point, uint64_t now_us) {
    if (point.cluster_id == 0) return;
    dispatch->learnt_us = now_us;
    if (point.cluster_id != dispatch->latest.cluster_id || point.index > dispatch->latest.index)
        dispatch->latest = point;
}

static struct client_job *oldest_job(struct dispatch *dispatch) {
    return LIST_FRONT(&dispatch->jobs, struct client_job, in_dispatch);
}

static bool has_flight(const struct dispatch *dispatch) {
    return dispatch->flight.answered < dispatch->flight.count;
}

static bool awaits_flight(struct dispatch *dispatch) {
    struct client_job *job = oldest_job(dispatch);
    return job && job->flying;
}

static bool writes(const struct client_job *job, size_t index) {
    return !job->is_report && translate_writes(&job->ops[index]);
}

static zc_op op_to_send(const struct dispatch *dispatch, const zc_op *op) {
    return dispatch->near ? near_rephrase(dispatch->near, op) : *op;
}

static void finish(struct dispatch *dispatch, struct client_job *job) {
    list_remove(&job->in_dispatch);
    list_append(&dispatch->finished, &job->in_dispatch);
}

/* The job's next operation has its result. */
static void settle(struct dispatch *dispatch, struct client_job *job) {
    if (job->flying) {
        if (dispatch->near)
            near_observe(dispatch->near, job, dispatch->flight.sent_us, dispatch->flight.in_doubt);
        job->flying--;
        job->seq++;
    }
    job->settled = next_unserved(job, job->settled + 1);
    if (job->settled < job->count) return;
    finish(dispatch, job);
    LIST_EACH (follower, &job->followers, struct client_job, in_dispatch)
        finish(dispatch, follower);
}

static void fail_before(struct dispatch *dispatch, struct client_job *job, size_t end,
                        zc_status status, const char *cause) {
    while (job->settled < end) {
        bool doubted = job->flying && writes(job, job->settled);
        zc_status outcome = doubted ? ZC_MAYBE_APPLIED : status;
        char reason[512];
        snprintf(reason, sizeof reason, "%s: %s", zc_status_name(outcome), cause);
        job->results[job->settled] = translate_failure(outcome, reason);
        settle(dispatch, job);
    }
}

/* Operations still in the flight go back to waiting, and will get new seqs. */
static void end_flight(struct dispatch *dispatch) {
    LIST_EACH (job, &dispatch->jobs, struct client_job, in_dispatch) {
        if (!job->flying) break;
        job->flying = 0;
        dispatch->expiry_us = MIN(dispatch->expiry_us, job->send_by_us);
    }
    struct flight *flight = &dispatch->flight;
    columns_clear(&flight->commands);
    flight->count = flight->answered = 0;
    flight->on_wire = flight->in_doubt = false;
}

/* True if all that the job had left is now in the flight. */
static bool board(struct dispatch *dispatch, struct client_job *job) {
    struct flight *flight = &dispatch->flight;
    job->seq = dispatch->next_seq;
    for (size_t i = job->settled; i < job->count; i = next_unserved(job, i + 1)) {
        size_t size = columns_size(&flight->commands);
        if (flight->count == MAX_FLIGHT_COMMANDS || size >= MAX_FLIGHT_BYTES) return false;
        size_t room = flight->count ? MAX_FLIGHT_BYTES - size : SIZE_MAX;
        zc_op op = op_to_send(dispatch, &job->ops[i]);
        if (translate_command(&op, &flight->commands, room)) {
            job->flying++;
            flight->count++;
            dispatch->next_seq++;
        } else if (flight->count) {
            return false;
        } else {
            fail_before(dispatch, job, i + 1, ZC_NO_RESOURCES,
                        "there is no memory for the request");
        }
    }
    return true;
}

static void form_flight(struct dispatch *dispatch, uint64_t now_us) {
    struct flight *flight = &dispatch->flight;
    flight->first_seq = dispatch->next_seq;
    flight->sent_us = now_us;
    /* The cluster may have forgotten that far back, and a failover would then leave a write in
     * doubt. With no point at all it runs nowhere, and the verdict brings a fresh one. */
    bool is_fresh = now_us - dispatch->learnt_us < FRESH_POINT_US;
    flight->since = is_fresh ? dispatch->latest : (struct history_point){0};
    LIST_EACH (job, &dispatch->jobs, struct client_job, in_dispatch) {
        if (flight->count == 0) memcpy(flight->cache, job->cache, strlen(job->cache) + 1);
        if (strcmp(flight->cache, job->cache) != 0 || !board(dispatch, job)) break;
    }
}

static struct columns_reader unanswered_commands(const struct flight *flight) {
    struct columns_reader reader = columns_read(&flight->commands);
    for (size_t i = 0; i < flight->answered; i++)
        for (uint64_t words = columns_take_number(&reader); words; words--)
            columns_take_bytes(&reader);
    return reader;
}

static uint32_t flight_timeout_ms(struct dispatch *dispatch, uint64_t now_us) {
    uint64_t by_us = UINT64_MAX;
    LIST_EACH (job, &dispatch->jobs, struct client_job, in_dispatch) {
        if (!job->flying) break;
        by_us = MIN(by_us, job->send_by_us);
    }
    return (uint32_t)MIN((by_us - MIN(now_us, by_us)) / 1000 + 1, UINT32_MAX);
}

void dispatch_send(struct dispatch *dispatch, struct client_link *link, uint64_t now_us) {
    struct flight *flight = &dispatch->flight;
    if (flight->on_wire || now_us < dispatch->resume_us) return;
    if (!has_flight(dispatch)) form_flight(dispatch, now_us);
    if (!has_flight(dispatch)) return;

    Wire__Ticket ticket = WIRE__TICKET__INIT;
    ticket.session = dispatch->session;
    ticket.seq = ticket.answered_below = flight->first_seq + flight->answered;
    ticket.cluster_id = flight->since.cluster_id;
    ticket.index = flight->since.index;

    struct columns_reader commands = unanswered_commands(flight);
    Wire__Request request = WIRE__REQUEST__INIT;
    request.ticket = &ticket;
    request.timeout_ms = flight_timeout_ms(dispatch, now_us);
    request.cache = flight->cache;
    request.shape = (uint64_t *)commands.numbers;
    request.n_shape = commands.number_count;

    if (frame_try_write_head(&link->output, FRAME_REQUEST, &request.base, commands.bytes.length)) {
        link->payload = commands.bytes;
        link->has_news = flight->on_wire = true;
    } else {
        dispatch_link_lost(dispatch, false);
        dispatch->resume_us = now_us + RETRY_PAUSE_US;
    }
}

void dispatch_link_lost(struct dispatch *dispatch, bool left_whole) {
    struct flight *flight = &dispatch->flight;
    if (flight->on_wire && left_whole) flight->in_doubt = true;
    flight->on_wire = false;
    if (!flight->in_doubt || !awaits_flight(dispatch)) end_flight(dispatch);
}

static bool take_results(struct dispatch *dispatch, struct columns_reader results, size_t count) {
    struct flight *flight = &dispatch->flight;
    for (size_t i = 0; i < count; i++, flight->answered++) {
        struct client_job *job = oldest_job(dispatch);
        if (job && job->flying && job->seq == flight->first_seq + flight->answered) {
            zc_op op = op_to_send(dispatch, &job->ops[job->settled]);
            zc_result result;
            if (!translate_result(&op, &results, &result)) return false;
            job->results[job->settled] = result;
            settle(dispatch, job);
        } else if (!translate_skip_result(&results)) { /* its job has expired */
            return false;
        }
    }
    if (!has_flight(dispatch)) end_flight(dispatch);
    return columns_read_exactly(&results);
}

/* A job's reads are tried again, but not those ahead of a write that they might now see. */
static void give_up_on_writes(struct dispatch *dispatch) {
    LIST_EACH (job, &dispatch->jobs, struct client_job, in_dispatch) {
        if (!job->flying) break;
        size_t end = 0, index = job->settled;
        for (size_t i = 0; i < job->flying; i++, index = next_unserved(job, index + 1))
            if (writes(job, index)) end = index + 1;
        fail_before(dispatch, job, end, ZC_NOT_APPLIED,
                    "the cluster was reset, or has forgotten how an earlier attempt ended");
    }
}

static void take_verdict(struct dispatch *dispatch, Wire__Verdict verdict,
                         struct history_point point, uint64_t now_us) {
    struct flight *flight = &dispatch->flight;
    dispatch->resume_us = now_us + RETRY_PAUSE_US;
    if (verdict != WIRE__VERDICT__STALE_TICKET) {
        dispatch_link_lost(dispatch, verdict != WIRE__VERDICT__NOT_APPLIED);
        return;
    }
    if (point.cluster_id != flight->since.cluster_id || point.index != flight->since.index)
        dispatch->resume_us = now_us;
    dispatch->latest = point;
    /* A ticket from before the cluster was founded runs nowhere. */
    if (flight->in_doubt && flight->since.cluster_id) give_up_on_writes(dispatch);
    end_flight(dispatch);
}

bool dispatch_take_response(struct dispatch *dispatch, const Wire__Response *response,
                            struct slice payload, uint64_t now_us) {
    struct flight *flight = &dispatch->flight;
    size_t unanswered = flight->count - flight->answered;
    if (!flight->on_wire || response->seq != flight->first_seq + flight->answered ||
        response->count > unanswered)
        return false;

    struct history_point point = {response->cluster_id, response->index};
    dispatch_learn(dispatch, point, now_us);
    if (response->verdict == WIRE__VERDICT__ANSWERED)
        return take_results(dispatch, SHAPE_READER(response, payload), response->count);
    if (response->count < unanswered) return false;
    take_verdict(dispatch, response->verdict, point, now_us);
    return true;
}

bool dispatch_expire(struct dispatch *dispatch, uint64_t now_us, zc_status status,
                     const char *cause) {
    uint64_t next_us = UINT64_MAX;
    LIST_EACH (job, &dispatch->jobs, struct client_job, in_dispatch) {
        uint64_t expiry_us = job->flying ? job->deadline_us : job->send_by_us;
        if (expiry_us <= now_us)
            fail_before(dispatch, job, job->count, status, cause);
        else
            next_us = MIN(next_us, MAX(expiry_us, now_us + EXPIRY_GRAIN_US));
    }
    dispatch->expiry_us = next_us;

    if (!has_flight(dispatch) || awaits_flight(dispatch)) return false;
    bool was_on_wire = dispatch->flight.on_wire;
    end_flight(dispatch);
    return was_on_wire;
}

uint64_t dispatch_next_turn_us(const struct dispatch *dispatch, uint64_t now_us) {
    if (list_is_empty(&dispatch->jobs)) return UINT64_MAX;
    return MIN(dispatch->expiry_us,
               dispatch->resume_us > now_us ? dispatch->resume_us : UINT64_MAX);
}
