"""Ways to break one rule each: those of docs/failover.md, and those of loads and events.

An edit is (file from server/cluster, old text, new text); the old text must occur exactly once.

Some checks have no mutant of their own, because others imply them here:
- E4's comparisons. A node dials only the leader of the latest view that it has read, and a deposed
  leader gets no lease and no commit from its successor.
- M3's lease. A joiner counts towards the leader's lease from the moment that it is waited for.
- M3's acks, and E6's wait before an add. A joiner's grant follows, on one stream, the records
  before it. The two matter only while a full socket holds records back.
- Syncing the removal of a journal's clean mark. After a restart the view names another cluster than
  the old label does. It matters to a node that runs alone, which tests/unit/disk covers.
"""

from typing import NamedTuple


class Mutant(NamedTuple):
    name: str
    fault: str
    edits: list[tuple[str, str, str]]


def mutant(name, fault, *edits):
    return Mutant(name, fault, [edits[i : i + 3] for i in range(0, len(edits), 3)])


NEAR = "../../client/src/near.c"

# fmt: off
MUTANTS = [
    mutant("L1-write", "a reply does not wait for the commit",
           "serving.c", "if (call->passage.observed_index <= node->committed_index)", "if (true)"),
    mutant("L1-read", "a read shows uncommitted writes",
           "serving.c", "if (call->passage.observed_index <= node->committed_index)",
           "if (!call->writes || call->passage.observed_index <= node->committed_index)"),
    mutant("L2", "a leader reads without a lease",
           "leader.c", "if (!is_leased(node) || (", "if ((!is_leased(node) && writes) || ("),
    mutant("L3", "a request meets the lease with an old time",
           "partition.c", "set_time(node, now);\n    call_begin",
           "node->wants_turn = true;\n    (void)now;\n    call_begin"),
    mutant("L5-retry", "a retry runs again",
           "serving.c", "if (call->writes && settle_retry(", "if (false && settle_retry("),
    mutant("L5-copy", "a full copy leaves the outcomes out",
           "replica.c", "sessions_pack(&node->sessions, &slice->packed)", "(void)0"),
    mutant("L6-forgotten", "a retry whose outcome is forgotten runs again",
           "sessions.c", "ticket->since.index < sessions->horizon ?", "false ?"),
    mutant("L6-reset", "a retry runs again in a new cluster",
           "serving.c", "if (call->ticket.since.cluster_id == node->view.cluster_id)", "if (true)"),
    mutant("L6-verdict", "a write in doubt is called not applied",
           "calls.c", "call->writes && call->passage.sendings > 0", "false"),
    mutant("E1-member", "a node that is not in sync takes over",
           "succession.c", "own == lowest && node_is_member(node);", "own == lowest;",
           "succession.c", "    next.epoch++;",
           "    next.epoch++;\n"
           "    if (!node_is_member(node)) next.members[next.member_count++] = node->self;"),
    mutant("E1-queue", "a lowest outsider queues again with no member behind it",
           "succession.c", " && has_member_in_queue(node))", ")"),
    mutant("E2-wait", "a candidate does not wait for its promises",
           "succession.c", "follower_promise_end_boot_us(&node->follower)", "0"),
    mutant("E2-drift", "a promise is no longer than its lease",
           "timing.h", "PROMISE_US (210", "PROMISE_US (200"),
    mutant("E3", "the old leader stays in sync",
           "succession.c", "view_remove(&next, next.leader);", "(void)0;"),
    mutant("E5-match", "logs are matched by index alone",
           "replica.c", "log_record(log, *index)->epoch == follow->epochs[i]", "true"),
    mutant("E5-apply", "a follower applies uncommitted records",
           "follower.c", "MIN(node->committed_index, node->log.last_index)",
           "node->log.last_index"),
    mutant("E6-tail", "a new leader takes its tail for committed",
           "leader.c", "MIN(node->committed_index, node->log.last_index)", "node->log.last_index"),
    mutant("M1-start", "a restarted node keeps its incarnation",
           "partition.c", "(random_next(&node->random_state) | 1) << INCARNATION_COUNT_BITS",
           "(uint64_t)config->node_id[1] << INCARNATION_COUNT_BITS"),
    mutant("M1-discard", "a node that drops its data keeps its incarnation",
           "node.c", "node->self.incarnation++;", ""),
    mutant("M3-acked", "a joiner is added that has neither acked all nor granted a lease",
           "membership.c", "replica->acked_index >= node->committed_index &&", "",
           "membership.c", "replica->granted_boot_us != 0 &&", ""),
    mutant("M3-copy", "a joiner is added whose copy holds uncommitted records",
           "membership.c", "replica->floor_index <= node->committed_index &&", ""),
    mutant("M4", "the leader stops waiting before the CAS has won",
           "membership.c", "view_remove(&next, replica->identity.incarnation);",
           "view_remove(&next, replica->identity.incarnation);\n        replica->waited = false;"),
    mutant("Z1", "a CAS with no reply counts as failed",
           "registrar.c", "event->kind == ELECTION_REFUSED ? CHANGE_NONE : CHANGE_IN_DOUBT",
           "CHANGE_NONE"),
    mutant("Z2", "a leader goes on when the view names another",
           "node.c", "} else if (new_cluster || node->role != ROLE_FOLLOWER ||",
           "} else if (node->role == ROLE_LEADER && !new_cluster) {\n"
           "        node->view.leader = node->self.incarnation;\n"
           "    } else if (new_cluster || node->role != ROLE_FOLLOWER ||"),
    mutant("Z3", "a survey counts for whatever ZooKeeper holds after it",
           "founding.c", "!survey_still_counts(node)", "false"),
    mutant("Z4", "a leader puts the view back without leases",
           "membership.c", "if (node->now.boot_us >= node->leader.lease_end_boot_us) return;", ""),
    mutant("Z5-blank", "a cluster is founded beside nodes that have joined one",
           "founding.c", "if (is_blank || !other->incarnation) continue;",
           "if (is_blank || report || !other->incarnation) continue;"),
    mutant("Z5-count", "a cluster is founded before all nodes have registered",
           "founding.c", "registered_count < node->config.cluster_size", "registered_count < 1"),
    mutant("D4", "a lowest candidate that is gone keeps its place",
           "succession.c", ": complaint_about(node, lowest);", ": NULL;"),
    mutant("X1", "a silent member counts as dead",
           "founding.c", "unheard = member;", ""),
    mutant("X2", "a reset does not wait for old leases",
           "founding.c", "founding->phase_boot_us + PROMISE_US", "0"),
    mutant("X5-member", "any node's files are loaded",
           "restart.c", "return member && same_id(member, node);", "return member || true;"),
    mutant("X5-cluster", "a new cluster keeps the files of the old one",
           "restart.c",
           "if (claim.cluster_id != view->cluster_id || !claim.incarnation) return false;",
           "if (claim.cluster_id != view->cluster_id) return claim.incarnation;"),
    mutant("X5-last", "the cluster does not wait for the last node to stop",
           "founding.c", "!unheard && !waits_for_last_node(node)", "!unheard"),
    mutant("X5-reboot", "files that were open are trusted after a reboot",
           "../disk/loader.c", "!journal->label.closed && !journal->is_of_this_boot", "false"),
    mutant("X6-leader", "the leader does not journal",
           "serving.c", "restart_note_changes(node, &changes->effects);", ""),
    mutant("X6-follower", "a follower journals a record when it applies it, not before its ack",
           "follower.c", "!changes_journal(node, record->changes, frame.payload)", "false",
           "changes.c", "if (!record || !changes_apply(",
           "if (!record || !changes_journal(node, record->changes, frame.payload) ||"
           " !changes_apply("),
    mutant("X6-tail", "a new journal lacks the records that are held but not applied",
           "restart.c", "if (progress == DISK_SAVE_BEGUN) changes_journal_tail(node);", ""),
    mutant("X7", "a restart's files do not name the new cluster before its view is written",
           "restart.c", "claim_in(node, first));", "(struct claim){0});"),
    mutant("S4", "the last save lacks a follower's tail",
           "partition.c", "if (node->copy == COPY_WHOLE && !changes", "if (false && !changes"),
    mutant("S1", "a stopping leader releases its promises, and serves on",
           "stopping.c", "if (!list_is_empty(&node->serving.held) && ",
           "leader_release_promises(node);\n"
           "    EACH_REPLICA (replica, node)\n"
           "if (replica->channel) channel_close(&node->outbox, leader_detach(node, replica));"
           "\n    if (",
           "leader.c", "node->stopping.begun && !node->config.standalone", "false",
           "candidacy.c", "!node->stopping.begun || node->role != ROLE_FOLLOWER",
           "!node->stopping.begun"),
    mutant("C1-held", "a notice overtakes a reply that waits for its commit",
           "audience.c", "if (hearer->has_reply) return;", ""),
    mutant("C1-follower", "a node passes a notice on ahead of the reply that it follows",
           "listeners.c", "listener->call && listener->call->passage.tag == tag", "false"),
    mutant("C1-finished", "a notice overtakes a reply that is not yet in the output",
           "../front/invalidation.c", "workspace->call.passage.finished)", "false)"),
    mutant("C1-overflow", "a key that the tracker has no room for is dropped in silence",
           "../ops/tracker.c",
           "max_bytes)\n            retire_key(tracker, cache_victim(tracker->keys), NULL);",
           "max_bytes)\n            cache_remove(tracker->keys, cache_victim(tracker->keys));"),
    mutant("C1-prefix", "changes under a prefix are not announced",
           "../ops/tracker.c", "if (entry) tell_holders(tracker, entry, key, author);", ""),
    mutant("C1-recall", "a retry's first answer counts as tracked",
           "serving.c", "tracker_void_all(node->audience.tracker, &hearer->client);", ""),
    mutant("C1-deferred", "the library voids keys ahead of the Response that they follow",
           NEAR, "if (!invalidate->after_response)", "if (true)"),
    mutant("C3-bound", "copies are served after the last ping has run out",
           "../../client/src/serve.c", "now_us >= near->vouched_until_us || ", ""),
    mutant("C3-sent", "the bound counts from a ping's answer",
           NEAR, "near->answered_us + near->staleness_us", "now_us + near->staleness_us"),
    mutant("C3-ttl", "an untracked copy outlives the bound",
           NEAR, "MIN(expires_us, sent_us + near->staleness_us)", "expires_us"),
    mutant("C3-own", "a client's own write leaves its untracked copy",
           NEAR, "(translate_sole_key(op, &key))\n        void_key(near, key);",
           "(translate_sole_key(op, &key))\n        (void)key;"),
    mutant("C3-reconnect", "copies outlive their connection",
           NEAR, "if (is_tracked(near)) void_all(near);", ""),
    mutant("C4-leader", "copies outlive the leader that tracked them",
           "audience.c", "if (resumes) tracker_void_all(", "if (false) tracker_void_all(",
           "listeners.c", "was_out_of_touch || !listeners->is_out_of_touch", "true"),
    mutant("C4-resume", "a new leader is not told who listens",
           "calls.c", "listeners_resume(node);", ""),
    mutant("C4-warning", "a leader's warning takes the place of the notices behind a held reply",
           "audience.c", "if (hearer->has_reply) tracker_void_all(", "if (false) tracker_void_all("),
    mutant("load-put", "a write leaves the token good",
           "../ops/entries.h", "overtake_load(&run->turn, run->keyspace, key->text);\n    turn_",
           "turn_"),
    mutant("load-delete", "a delete leaves a refresh's token good",
           "../ops/entries.c", "overtake_load(turn, keyspace, entry_key(entry));", ""),
    mutant("load-absent", "the delete of an absent key leaves the token good",
           "../ops/entries.h", "else\n        overtake_load(&run->turn, run->keyspace, key->text);",
           ""),
    mutant("load-token", "a fill may use another's lease",
           "../ops/loading.c", "lease->terms.token == token", "lease->terms.token"),
    mutant("load-log", "only the leader learns that a token is void",
           "../ops/leasing.c", "if (lease_is_current(&turn->dataset->leases, lease))", "if (false)"),
    mutant("load-wake", "the end of a load wakes nobody",
           "../data/leases.c", "waiters_wake(dataset, &lease->waiters);",
           "while (!list_is_empty(&lease->waiters)) list_remove(lease->waiters.next);"),
    mutant("load-lapse", "a sleeper does not wake when the lease runs out",
           "../ops/loading.c", "&lease->waiters, lease->terms.ends_wall_ms)",
           "&lease->waiters, lease->terms.ends_wall_ms + 3600000)"),
    mutant("watch-write", "a write does not abort those who watch its key",
           "../ops/watches.c", "watch->watcher->saw_write = true;", ""),
    mutant("event-missed", "a subscriber is not told that it missed events",
           "../ops/events.c", "if (!subscription->starts_now) add_event(", "if (false) add_event("),
    mutant("event-cluster", "a cursor goes on in a new cluster",
           "../ops/events.c", "cursor->log_id != span->log_id || ", ""),
    mutant("event-wake", "a commit wakes no subscriber",
           "history.c", "waiters_wake(node->dataset, &history->shared.waiters);", ""),
    mutant("event-skip", "a subscriber that has slept skips a record",
           "../ops/events.c", "task->cursor = subscription->cursor.place.index;",
           "task->cursor = subscription->cursor.place.index + 1;"),
]
# fmt: on
