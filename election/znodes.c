#include "election/znodes.h"

#include <stdio.h>
#include <stdlib.h>

#include "election/znode_data.h"

#define CANDIDATE_PREFIX "n-"

enum { SEQUENCE_DIGITS = 10, NO_SEQUENCE = -1, MAX_READ_ATTEMPTS = 8 };

/* Outcomes of our own, beside ZooKeeper's codes, which are never positive. */
enum { CHANGED_WHILE_READING = 1, UNREADABLE_VIEW, SEQUENCES_USED_UP };

struct candidate_path {
    char text[MAX_ZNODE_PATH_BYTES + sizeof "/" CANDIDATE_PREFIX + SEQUENCE_DIGITS + 1];
};

void znodes_init(struct znodes *znodes, struct session *session, const char *chroot,
                 const char *cluster) {
    *znodes = (struct znodes){.session = session, .likely_own_sequence = NO_SEQUENCE};
    snprintf(znodes->election_path, MAX_ZNODE_PATH_BYTES, "%s/zcache/%s/election", chroot, cluster);
    snprintf(znodes->view_path, MAX_ZNODE_PATH_BYTES, "%s/zcache/%s/view", chroot, cluster);
}

/* With NO_SEQUENCE, gives the part that ZooKeeper completes. */
static struct candidate_path candidate_path(const struct znodes *znodes, int32_t sequence) {
    struct candidate_path path;
    int length = sprintf(path.text, "%s/" CANDIDATE_PREFIX, znodes->election_path);
    if (sequence != NO_SEQUENCE) sprintf(path.text + length, "%0*d", SEQUENCE_DIGITS, sequence);
    return path;
}

static int32_t sequence_in_name(const char *name) {
    if (!slice_starts_with(slice_of(name), SLICE(CANDIDATE_PREFIX))) return NO_SEQUENCE;
    const char *digits = name + strlen(CANDIDATE_PREFIX);
    if (strspn(digits, "0123456789") != SEQUENCE_DIGITS || digits[SEQUENCE_DIGITS])
        return NO_SEQUENCE;
    long long sequence = strtoll(digits, NULL, 10);
    return sequence <= INT32_MAX ? (int32_t)sequence : NO_SEQUENCE;
}

/* Keeps the lowest sequences, in order. */
static void insert_candidate(struct ballot *ballot, int32_t sequence) {
    size_t place = ballot->candidate_count;
    if (place < MAX_CANDIDATES) ballot->candidate_count++;
    for (; place > 0 && ballot->candidates[place - 1].sequence > sequence; place--)
        if (place < MAX_CANDIDATES)
            ballot->candidates[place].sequence = ballot->candidates[place - 1].sequence;
    if (place < MAX_CANDIDATES) ballot->candidates[place].sequence = sequence;
}

static void list_candidates(const struct znodes *znodes, struct slice names,
                            struct ballot *ballot) {
    bool own_is_listed = false;
    for (; names.length; names = slice_after(names, strlen(names.bytes) + 1)) {
        int32_t sequence = sequence_in_name(names.bytes);
        if (sequence == NO_SEQUENCE) continue;
        insert_candidate(ballot, sequence);
        own_is_listed |= sequence == znodes->likely_own_sequence;
    }
    /* A node that did not find itself in an overfull ballot would queue again without end. */
    int32_t *last = &ballot->candidates[MAX_CANDIDATES - 1].sequence;
    if (own_is_listed && ballot->candidate_count == MAX_CANDIDATES)
        *last = MAX(*last, znodes->likely_own_sequence);
}

/* Looks at the view on both sides of the listing, so that the two are of one moment. */
static int read_view_and_sequences(struct znodes *znodes, struct ballot *ballot) {
    struct session *session = znodes->session;
    session_begin(session);
    const struct session_reply *sync = session_sync(session);
    const struct session_reply *earlier_view = session_watch(session, znodes->view_path);
    const struct session_reply *names = session_list(session, znodes->election_path);
    const struct session_reply *view = session_get(session, znodes->view_path, false);
    if (!session_wait(session)) return ZSESSIONEXPIRED;

    const struct session_reply *replies[] = {sync, earlier_view, names, view};
    for (size_t i = 0; i < COUNT_OF(replies); i++)
        if (replies[i]->code != ZOK && replies[i]->code != ZNONODE) return replies[i]->code;
    if (earlier_view->stat.mzxid != view->stat.mzxid) return CHANGED_WHILE_READING;

    *ballot = (struct ballot){.view_version = view->code == ZOK ? view->stat.version : NO_VIEW};
    if (view->code == ZOK && !view_from_znode(view->data, &ballot->view)) return UNREADABLE_VIEW;
    list_candidates(znodes, names->data, ballot);
    return ZOK;
}

static bool is_own_or_its_predecessor(const struct ballot *ballot, size_t index, int32_t own) {
    return ballot->candidates[index].sequence == own ||
           (index + 1 < ballot->candidate_count && ballot->candidates[index + 1].sequence == own);
}

/* A znode that went since the listing would never fire its watch, so that asks for a new read. */
static int read_candidates(struct znodes *znodes, struct ballot *ballot) {
    struct session *session = znodes->session;
    const struct session_reply *replies[MAX_CANDIDATES];
    const size_t count = ballot->candidate_count;
    const int32_t watched = znodes->likely_own_sequence;
    session_begin(session);
    for (size_t i = 0; i < count; i++)
        replies[i] =
            session_get(session, candidate_path(znodes, ballot->candidates[i].sequence).text,
                        is_own_or_its_predecessor(ballot, i, watched));
    if (!session_wait(session)) return ZSESSIONEXPIRED;

    int32_t own = NO_SEQUENCE;
    for (size_t i = 0; i < count; i++) {
        struct candidate *candidate = &ballot->candidates[i];
        if (replies[i]->code == ZNONODE) return CHANGED_WHILE_READING;
        if (replies[i]->code == ZNOAUTH) continue; /* not a node's: we can read those */
        if (replies[i]->code != ZOK) return replies[i]->code;
        identity_from_znode(replies[i]->data, &candidate->identity);
        candidate->ours = session_owns(session, &replies[i]->stat);
        if (candidate->ours && own == NO_SEQUENCE) own = candidate->sequence;
    }
    znodes->likely_own_sequence = own;
    return own == watched || own == NO_SEQUENCE ? ZOK : CHANGED_WHILE_READING;
}

static int read_ballot(struct znodes *znodes, struct ballot *ballot) {
    int code = CHANGED_WHILE_READING;
    for (int attempt = 0; attempt < MAX_READ_ATTEMPTS && code == CHANGED_WHILE_READING; attempt++) {
        code = read_view_and_sequences(znodes, ballot);
        if (code == ZOK) code = read_candidates(znodes, ballot);
    }
    return code;
}

/* Ends a round of one call. */
static int await_code(struct session *session, const struct session_reply *reply) {
    return session_wait(session) ? reply->code : ZSESSIONEXPIRED;
}

static int create(struct session *session, const char *path, struct slice data, int mode) {
    session_begin(session);
    return await_code(session, session_create(session, path, data, mode));
}

/* Climbs only as far as needed, since the znodes above a chroot are often closed to us. */
static int create_with_parents(struct session *session, const char *path, struct slice data,
                               int mode) {
    int code = create(session, path, data, mode);
    int parent_length = (int)(strrchr(path, '/') - path);
    if (code != ZNONODE || parent_length == 0) return code;

    char parent[MAX_ZNODE_PATH_BYTES];
    snprintf(parent, sizeof parent, "%.*s", parent_length, path);
    code = create_with_parents(session, parent, SLICE(""), ZOO_PERSISTENT);
    return code == ZOK || code == ZNODEEXISTS ? create(session, path, data, mode) : code;
}

static struct slice data_slice(const struct znode_data *data) {
    return (struct slice){(const char *)data->bytes, data->length};
}

/* An ACL that the operator has chosen stays, even one that hides itself from us. */
static int restrict_if_open(struct session *session, const char *path) {
    session_begin(session);
    const struct session_reply *reply = session_get_acl(session, path);
    if (!session_wait(session)) return ZSESSIONEXPIRED;
    if (reply->code == ZNONODE || reply->code == ZNOAUTH) return ZOK;
    if (!reply->is_open_to_all) return reply->code;

    session_begin(session);
    return await_code(session, session_set_acl(session, path));
}

/* Closes those that were made without credentials. The parents up to /zcache count too, as their
 * ACLs say who may delete a child. */
static int restrict_open_znodes(struct znodes *znodes) {
    enum { LEVELS = 3 };
    char path[MAX_ZNODE_PATH_BYTES];
    memcpy(path, znodes->election_path, sizeof path);
    for (int level = 0; level < LEVELS; level++) {
        int code = restrict_if_open(znodes->session, path);
        if (code != ZOK) return code;
        *strrchr(path, '/') = '\0';
    }
    return restrict_if_open(znodes->session, znodes->view_path);
}

static int enqueue(struct znodes *znodes, const struct identity *identity) {
    int code = znodes->session->auth ? restrict_open_znodes(znodes) : ZOK;
    if (code != ZOK) return code;

    struct znode_data data;
    identity_to_znode(identity, &data);
    code = create_with_parents(znodes->session, candidate_path(znodes, NO_SEQUENCE).text,
                               data_slice(&data), ZOO_EPHEMERAL_SEQUENTIAL);
    if (code != ZOK) return code == ZNODEEXISTS ? SEQUENCES_USED_UP : code;

    const char *slash = strrchr(znodes->session->replies[0].data.bytes, '/');
    if (slash) znodes->likely_own_sequence = sequence_in_name(slash + 1);
    return ZOK;
}

static int apply_atomically(struct session *session, const zoo_op_t *operations, int count) {
    session_begin(session);
    return await_code(session, session_multi(session, operations, count));
}

static int remove_candidate(struct znodes *znodes, int32_t sequence, int32_t view_version) {
    zoo_op_t operations[MAX_MULTI_OPERATIONS];
    int count = 0;
    if (view_version == NO_VIEW) {
        /* ZooKeeper has no check for absence, but only an absent znode can be created. */
        zoo_create_op_init(&operations[count++], znodes->view_path, "", 0,
                           session_acl(znodes->session), ZOO_PERSISTENT, NULL, 0);
        zoo_delete_op_init(&operations[count++], znodes->view_path, -1);
    } else if (view_version != ANY_VIEW) {
        zoo_check_op_init(&operations[count++], znodes->view_path, view_version);
    }
    struct candidate_path path = candidate_path(znodes, sequence);
    zoo_delete_op_init(&operations[count++], path.text, -1);
    return apply_atomically(znodes->session, operations, count);
}

static int write_view(struct znodes *znodes, const struct view *view, int32_t view_version) {
    struct znode_data data;
    view_to_znode(view, &data);
    struct slice bytes = data_slice(&data);
    if (view_version == NO_VIEW)
        return create_with_parents(znodes->session, znodes->view_path, bytes, ZOO_PERSISTENT);

    zoo_op_t set;
    zoo_set_op_init(&set, znodes->view_path, bytes.bytes, (int)bytes.length, view_version, NULL);
    return apply_atomically(znodes->session, &set, 1);
}

static int perform(struct znodes *znodes, const struct election_request *request,
                   struct ballot *ballot) {
    int code = session_authenticate(znodes->session);
    if (code != ZOK) return code;
    switch (request->kind) {
    case ELECTION_READ:
        return read_ballot(znodes, ballot);
    case ELECTION_ENQUEUE:
        return enqueue(znodes, &request->identity);
    case ELECTION_REMOVE:
        return remove_candidate(znodes, request->sequence, request->view_version);
    case ELECTION_WRITE_VIEW:
        return write_view(znodes, &request->view, request->view_version);
    }
    return ZBADARGUMENTS;
}

/* Only a code that is known to mean "not applied" gives REFUSED. */
static void explain_failure(const struct znodes *znodes, int code, struct election_event *answer) {
    char *cause = answer->cause;
    const size_t room = sizeof answer->cause;
    answer->kind = ELECTION_REFUSED;
    switch (code) {
    case ZNONODE:
    case ZNODEEXISTS:
    case ZBADVERSION:
    case CHANGED_WHILE_READING:
        answer->conflict = true;
        snprintf(cause, room, "another node changed ZooKeeper first");
        break;
    case UNREADABLE_VIEW:
        snprintf(cause, room, "%.80s in ZooKeeper is not a view that this version can read",
                 znodes->view_path);
        break;
    case SEQUENCES_USED_UP:
        snprintf(cause, room, "%.80s in ZooKeeper has used up its sequence numbers; delete it",
                 znodes->election_path);
        break;
    case ZNOAUTH:
        snprintf(cause, room, "ZooKeeper's ACLs deny access to %.70s or a znode near it; %s",
                 znodes->election_path,
                 znodes->session->auth ? "check the credentials" : "it may need credentials");
        break;
    case ZINVALIDSTATE:
    case ZINVALIDACL:
    case ZBADARGUMENTS:
    case ZNOTEMPTY:
    case ZNOCHILDRENFOREPHEMERALS:
        snprintf(cause, room, "ZooKeeper refused: %s", zerror(code));
        break;
    default:
        answer->kind = ELECTION_UNKNOWN;
        snprintf(cause, room, "no reply from ZooKeeper: %s", zerror(code));
    }
}

void znodes_perform(struct znodes *znodes, const struct election_request *request,
                    struct election_event *answer) {
    *answer = (struct election_event){.kind = request->kind == ELECTION_READ ? ELECTION_BALLOT
                                                                             : ELECTION_DONE};
    int code = perform(znodes, request, &answer->ballot);
    if (code != ZOK) explain_failure(znodes, code, answer);
}
