#include "server/cluster/roles/survey.h"

#include <stdio.h>

#include "server/cluster/node.h"

static struct report report_self(struct partition *node, bool halts) {
    if (halts) {
        node_discard(node, "an operator is resetting the cluster");
        restart_forget(node);
    }
    struct report report = {
        .identity = node->self,
        .epoch = node->epoch,
        .serving = leader_is_serving(node),
        .blank = !node->has_joined && node->registrar.change == CHANGE_NONE,
        .uptime_us = node->now.boot_us - node->started_boot_us,
        .log_index = node->log.last_index,
        .stats = dataset_stats(node->dataset),
    };
    memcpy(report.note, node->waiting_for, sizeof report.note);
    restart_describe(node, &report);
    return report;
}

static Wire__Holding holding_to_wire(const struct holding *holding) {
    Wire__Holding wire = WIRE__HOLDING__INIT;
    wire.cluster_id = holding->claim.cluster_id;
    wire.incarnation = holding->claim.incarnation;
    wire.earlier_cluster_id = holding->earlier_claim.cluster_id;
    wire.earlier_incarnation = holding->earlier_claim.incarnation;
    wire.epoch = holding->saved_at.epoch;
    wire.index = holding->saved_at.index;
    wire.led = holding->saved_at.led;
    wire.is_current = holding->is_current;
    return wire;
}

static struct holding holding_from_wire(const Wire__Holding *wire) {
    if (!wire) return (struct holding){0};
    return (struct holding){{wire->cluster_id, wire->incarnation},
                            {wire->earlier_cluster_id, wire->earlier_incarnation},
                            {wire->epoch, wire->index, wire->led},
                            wire->is_current};
}

static void send_report(struct contact *contact, Wire__Report *wire,
                        const struct definitions *definitions) {
    if (definitions) {
        wire->merit = definitions->merit;
        SHAPE_SET(wire, &definitions->effects);
    }
    frame_write(&contact->link.output, FRAME_REPORT, &wire->base,
                definitions ? buffer_slice(&definitions->effects.bytes) : SLICE(""));
}

bool survey_answer_probe(struct partition *node, struct contact *contact,
                         const struct frame *frame) {
    const Wire__Probe *probe = UNPACK(node, frame, probe);
    if (!probe || contact->replica || node->config.standalone) return false;
    struct report report = report_self(node, probe->halt);
    Stored__Identity peer = identity_to_message(&report.identity);
    Wire__Holding holding = holding_to_wire(&report.holding);
    Wire__Report wire = WIRE__REPORT__INIT;
    wire.peer = &peer;
    wire.holding = &holding;
    wire.epoch = report.epoch;
    wire.serving = report.serving;
    wire.blank = report.blank;
    wire.uptime_us = report.uptime_us;
    wire.log_index = report.log_index;
    wire.note = report.note;
    wire.entries = report.stats.entries;
    wire.used_bytes = report.stats.used_bytes;
    wire.hits = report.stats.hits;
    wire.misses = report.stats.misses;
    wire.evictions = report.stats.evictions;
    wire.expiries = report.stats.expiries;
    send_report(contact, &wire,
                probe->founds ? restart_definitions_above(node, probe->known_merit) : NULL);
    return true;
}

static bool read_report(const Wire__Report *wire, struct report *report) {
    *report = (struct report){
        .epoch = wire->epoch,
        .serving = wire->serving,
        .blank = wire->blank,
        .uptime_us = wire->uptime_us,
        .log_index = wire->log_index,
        .stats = {.entries = wire->entries,
                  .used_bytes = wire->used_bytes,
                  .hits = wire->hits,
                  .misses = wire->misses,
                  .evictions = wire->evictions,
                  .expiries = wire->expiries},
        .holding = holding_from_wire(wire->holding),
    };
    snprintf(report->note, sizeof report->note, "%s", wire->note);
    return identity_from_peer(wire->peer, &report->identity);
}

static struct inquiry *inquiry_at(const struct survey *survey, const char *address) {
    for (size_t i = 0; i < survey_count(survey); i++)
        if (strcmp(survey_inquiry(survey, i)->address, address) == 0)
            return survey_inquiry(survey, i);
    return NULL;
}

void survey_begin(struct partition *node, struct survey *survey, bool halts) {
    survey_end(node, survey);
    *survey = (struct survey){.begun = true, .halts = halts, .begun_boot_us = node->now.boot_us};
}

void survey_end(struct partition *node, struct survey *survey) {
    for (size_t i = 0; i < survey_count(survey); i++) {
        struct contact *contact = survey_inquiry(survey, i)->contact;
        if (contact) contact_close(&node->outbox, contact);
    }
    buffer_free(&survey->inquiries);
    survey->begun = false;
}

void survey_ask(struct partition *node, struct survey *survey, const struct identity *identity) {
    if (!identity->incarnation || inquiry_at(survey, identity->address)) return;
    struct inquiry *inquiry = buffer_extend(&survey->inquiries, sizeof *inquiry);
    *inquiry = (struct inquiry){0};
    memcpy(inquiry->address, identity->address, sizeof inquiry->address);
    if (same_process(identity->incarnation, node->self.incarnation)) {
        inquiry->report = report_self(node, survey->halts);
        inquiry->answered = true;
    } else {
        inquiry->contact = contact_dial(&node->outbox, CONTACT_PROBE, identity->address);
        inquiry->contact->survey = survey;
    }
}

void survey_ask_all(struct partition *node, struct survey *survey) {
    const struct ballot *ballot = &node->registrar.ballot;
    survey_ask(node, survey, &node->self);
    for (size_t i = 0; i < ballot->candidate_count; i++)
        survey_ask(node, survey, &ballot->candidates[i].identity);
    for (size_t i = 0; i < node->view.member_count; i++)
        survey_ask(node, survey, &node->view.members[i]);
}

bool survey_is_over(struct partition *node, const struct survey *survey, uint64_t timeout_us) {
    for (size_t i = 0; i < survey_count(survey); i++)
        if (survey_inquiry(survey, i)->contact)
            return node_has_waited(node, survey->begun_boot_us, timeout_us);
    return true;
}

const struct report *survey_report(const struct survey *survey, const struct identity *named) {
    const struct report *found = NULL;
    for (size_t i = 0; i < survey_count(survey); i++) {
        const struct inquiry *inquiry = survey_inquiry(survey, i);
        if (!inquiry->answered || !same_id(&inquiry->report.identity, named)) continue;
        if (!found || inquiry->report.identity.incarnation == named->incarnation)
            found = &inquiry->report;
    }
    return found;
}

const struct report *survey_report_at(const struct survey *survey, const char *address) {
    const struct inquiry *inquiry = inquiry_at(survey, address);
    return inquiry && inquiry->answered ? &inquiry->report : NULL;
}

bool survey_was_refused_at(const struct survey *survey, const char *address) {
    const struct inquiry *inquiry = inquiry_at(survey, address);
    return inquiry && inquiry->refused;
}

const char *survey_failure_at(const struct survey *survey, const char *address) {
    const struct inquiry *inquiry = inquiry_at(survey, address);
    if (!inquiry || inquiry->contact) return "it is silent";
    return inquiry->answered ? "another node answers there" : inquiry->failure;
}

void survey_link_opened(const struct partition *node, struct contact *contact) {
    Wire__Probe probe = WIRE__PROBE__INIT;
    probe.halt = contact->survey->halts;
    probe.founds = contact->survey->founds;
    probe.known_merit = restart_known_merit(node);
    contact_send(contact, FRAME_PROBE, &probe.base);
}

void survey_link_lost(struct partition *node, const struct contact *contact, const char *cause) {
    struct inquiry *inquiry = inquiry_at(contact->survey, contact->address);
    inquiry->contact = NULL;
    inquiry->refused = contact->link.refused;
    snprintf(inquiry->failure, sizeof inquiry->failure, "%s", cause);
    node_unsettle(node);
}

void survey_take_frame(struct partition *node, const struct contact *contact,
                       const struct frame *frame) {
    struct inquiry *inquiry = inquiry_at(contact->survey, contact->address);
    const Wire__Report *wire = frame->type == FRAME_REPORT ? UNPACK(node, frame, report) : NULL;
    inquiry->answered = wire && read_report(wire, &inquiry->report);
    if (inquiry->answered)
        restart_offer_definitions(node, wire->merit, SHAPE_READER(wire, frame->payload));
}
