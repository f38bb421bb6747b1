#include "server/cluster/roles/view.h"

#include <string.h>

bool same_id(const struct identity *a, const struct identity *b) {
    return strcmp(a->id, b->id) == 0;
}

bool identity_from_peer(const Stored__Identity *message, struct identity *identity) {
    return identity_from_message(message, identity) && identity->incarnation;
}

const struct identity *view_member(const struct view *view, uint64_t incarnation) {
    for (size_t i = 0; i < view->member_count; i++)
        if (view->members[i].incarnation == incarnation) return &view->members[i];
    return NULL;
}

const struct identity *view_member_named(const struct view *view, const struct identity *named) {
    for (size_t i = 0; i < view->member_count; i++)
        if (same_id(&view->members[i], named)) return &view->members[i];
    return NULL;
}

const struct candidate *ballot_candidate(const struct ballot *ballot, uint64_t incarnation) {
    for (size_t i = 0; i < ballot->candidate_count; i++)
        if (ballot->candidates[i].identity.incarnation == incarnation)
            return &ballot->candidates[i];
    return NULL;
}

void view_remove(struct view *view, uint64_t incarnation) {
    size_t kept = 0;
    for (size_t i = 0; i < view->member_count; i++)
        if (view->members[i].incarnation != incarnation) view->members[kept++] = view->members[i];
    view->member_count = kept;
}

bool view_equals(const struct view *a, const struct view *b) {
    if (a->cluster_id != b->cluster_id || a->epoch != b->epoch || a->leader != b->leader ||
        a->member_count != b->member_count)
        return false;
    for (size_t i = 0; i < a->member_count; i++)
        if (!view_member(b, a->members[i].incarnation)) return false;
    return true;
}
