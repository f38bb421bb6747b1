/* Asks nodes about themselves, each over a short link of its own. Every answer is given after the
 * question was asked, which is what makes it proof (X1, Z5). */
#pragma once

#include "server/cluster/outbox.h"
#include "server/disk/disk.h"

enum { NOTE_BYTES = 512 };

/* Report in proto/peer.proto explains the fields. */
struct report {
    struct identity identity;
    uint64_t epoch;
    bool serving, blank;
    uint64_t uptime_us, log_index;
    char note[NOTE_BYTES];
    struct dataset_stats stats;
    struct holding holding; /* zero if it has none */
};

struct inquiry {
    char address[MAX_ADDRESS_BYTES + 1];
    struct contact *contact; /* NULL once it is over */
    bool answered, refused;
    char failure[NOTE_BYTES / 4];
    struct report report;
};

/* A zeroed survey has not begun. */
struct survey {
    bool begun, halts;
    bool founds; /* so it also gathers the newest saved definitions */
    uint64_t begun_boot_us;
    struct buffer inquiries; /* struct inquiry */
};

/* With `halts`, the nodes asked first stop serving and drop their data (X4). */
void survey_begin(struct partition *node, struct survey *survey, bool halts);
void survey_end(struct partition *node, struct survey *survey);

/* Asks whoever is at the identity's address, unless that was asked already. */
void survey_ask(struct partition *node, struct survey *survey, const struct identity *identity);

/* Asks this node, the candidates and the members. */
void survey_ask_all(struct partition *node, struct survey *survey);

/* True once every question is answered or has failed, or the time is up. */
bool survey_is_over(struct partition *node, const struct survey *survey, uint64_t timeout_us);

/* The answer from a node with that id, in whichever incarnation, or NULL. */
const struct report *survey_report(const struct survey *survey, const struct identity *named);

/* The answer from that address, or NULL. */
const struct report *survey_report_at(const struct survey *survey, const char *address);

/* Whether a live node at that address has another password, cluster name or version. */
bool survey_was_refused_at(const struct survey *survey, const char *address);

/* Why the node that should be at that address has not answered. */
const char *survey_failure_at(const struct survey *survey, const char *address);

static inline size_t survey_count(const struct survey *survey) {
    return survey->inquiries.length / sizeof(struct inquiry);
}

static inline struct inquiry *survey_inquiry(const struct survey *survey, size_t index) {
    return (struct inquiry *)survey->inquiries.bytes + index;
}

void survey_link_opened(const struct partition *node, struct contact *contact);
void survey_link_lost(struct partition *node, const struct contact *contact, const char *cause);

/* Takes the Report, if that is what the frame holds. The contact has then done its job. */
void survey_take_frame(struct partition *node, const struct contact *contact,
                       const struct frame *frame);

/* False if the Probe is malformed. */
bool survey_answer_probe(struct partition *node, struct contact *contact,
                         const struct frame *frame);
