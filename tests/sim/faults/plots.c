#include "tests/sim/faults/plots.h"

const struct plot plots[] = {
    /* A deposed leader thaws, with reads waiting. */
    {{{MOMENT_ANY, FAULT_FREEZE, LEADER, LASTING}}},
    /* Two takeovers within one lease of a leader that is cut off. */
    {{{MOMENT_ANY, FAULT_ISOLATE, LEADER, LASTING},
      {MOMENT_JOINER_ADDED, FAULT_TERMINATE, LEADER, ANY_DURATION}}},
    /* Only one follower holds a record, takes over, and dies as it begins to serve. */
    {{{MOMENT_ANY, FAULT_SLOW, LEADER, LASTING},
      {MOMENT_RECORD, FAULT_POWER_CUT, LEADER, LASTING},
      {MOMENT_TAKEOVER, FAULT_SLOW, ACTOR, LASTING},
      {MOMENT_LEASED, FAULT_POWER_CUT, ACTOR, LASTING}}},
    /* The leader dies before its commit notice, and the next one after adding a node. */
    {{{MOMENT_ANY, FAULT_CRASH, FOLLOWER, BRIEF},
      {MOMENT_COMMIT, FAULT_CRASH, LEADER, LASTING},
      {MOMENT_JOINER_ADDED, FAULT_POWER_CUT, LEADER, LASTING}}},
    /* The leader dies during a full copy, or just after the joiner's CAS. */
    {{{MOMENT_ANY, FAULT_CRASH, FOLLOWER, BRIEF}, {MOMENT_COPY, FAULT_CRASH, LEADER, BRIEF}}},
    {{{MOMENT_ANY, FAULT_CRASH, FOLLOWER, BRIEF},
      {MOMENT_COPY, FAULT_SLOW, ACTOR, LASTING},
      {MOMENT_JOINER_ADDED, FAULT_POWER_CUT, LEADER, LASTING}}},
    /* An add is in doubt, the joiner is cut off, and the leader dies. */
    {{{MOMENT_ANY, FAULT_CRASH, FOLLOWER, BRIEF},
      {MOMENT_JOINER_AWAITED, FAULT_SLOW, ACTOR, BRIEF},
      {MOMENT_VIEW_SENT, FAULT_BREAK_ZOOKEEPER_LINK, ACTOR, BRIEF},
      {MOMENT_ANY, FAULT_CUT_FROM_PEERS, ACTOR, ANY_DURATION},
      {MOMENT_JOINER_ADDED, FAULT_POWER_CUT, LEADER, LASTING}}},
    /* A takeover is in doubt, and the leader comes back. */
    {{{MOMENT_ANY, FAULT_ISOLATE, LEADER, BRIEF},
      {MOMENT_ANY, FAULT_EXPIRE_SESSION, LEADER, BRIEF},
      {MOMENT_VIEW_SENT, FAULT_BREAK_ZOOKEEPER_LINK, ACTOR, BRIEF}}},
    /* A follower dies while ZooKeeper is down. */
    {{{MOMENT_ANY, FAULT_ZOOKEEPER_OUTAGE, ANYONE, LASTING},
      {MOMENT_ANY, FAULT_CRASH, FOLLOWER, ANY_DURATION}}},
    /* A wipe: behind a deposed leader's back, with an add in doubt, and just after a reset. */
    {{{MOMENT_ANY, FAULT_FREEZE, LEADER, LASTING}, {MOMENT_LEASED, FAULT_WIPE, ANYONE, BRIEF}}},
    {{{MOMENT_ANY, FAULT_CRASH, FOLLOWER, BRIEF},
      {MOMENT_JOINER_ADDED, FAULT_WIPE, ANYONE, BRIEF}}},
    {{{MOMENT_ANY, FAULT_CRASH_ALL, ANYONE, BRIEF}, {MOMENT_TAKEOVER, FAULT_WIPE, ANYONE, BRIEF}}},
    /* The followers restart, within a lease, while the leader is cut off. */
    {{{MOMENT_ANY, FAULT_ISOLATE, LEADER, LASTING}, {MOMENT_ANY, FAULT_CRASH, FOLLOWER, BRIEF}}},
    /* A retry waits out a full copy and two handovers. */
    {{{MOMENT_COMMIT, FAULT_DEAF_CLIENTS, ANYONE, LASTING},
      {MOMENT_ANY, FAULT_CRASH, FOLLOWER, BRIEF},
      {MOMENT_JOINER_ADDED, FAULT_TERMINATE, LEADER, BRIEF},
      {MOMENT_JOINER_ADDED, FAULT_TERMINATE, LEADER, BRIEF}}},
    /* All stop at once, and again at each step of the restart. */
    {{{MOMENT_COMMIT, FAULT_CRASH_ALL, ANYONE, BRIEF},
      {MOMENT_VIEW_SENT, FAULT_CRASH_ALL, ANYONE, BRIEF},
      {MOMENT_JOINER_ADDED, FAULT_CRASH_ALL, ANYONE, BRIEF}}},
    {{{MOMENT_COMMIT, FAULT_TERMINATE_ALL, ANYONE, BRIEF},
      {MOMENT_COPY, FAULT_TERMINATE_ALL, ANYONE, BRIEF},
      {MOMENT_COMMIT, FAULT_POWER_CUT_ALL, ANYONE, BRIEF}}},
    {{{MOMENT_ANY, FAULT_TERMINATE_ALL, ANYONE, BRIEF},
      {MOMENT_VIEW_SENT, FAULT_CRASH_ALL, ANYONE, BRIEF}}},
    /* The leader dies before its commit notice, as the others stop. */
    {{{MOMENT_COMMIT, FAULT_CRASH, LEADER, BRIEF},
      {MOMENT_ANY, FAULT_TERMINATE_ALL, ANYONE, BRIEF}}},
    /* A dropped node's files are the only ones that outlast a power cut. */
    {{{MOMENT_ANY, FAULT_TERMINATE, FOLLOWER, LASTING},
      {MOMENT_VIEW_WRITTEN, FAULT_STATUS, LEADER, BRIEF},
      {MOMENT_COMMIT, FAULT_POWER_CUT_ALL, ANYONE, BRIEF}}},
    /* A rolling stop, after which the nodes return in any order. */
    {{{MOMENT_ANY, FAULT_TERMINATE, ANYONE, LASTING},
      {MOMENT_ANY, FAULT_TERMINATE, LEADER, LASTING},
      {MOMENT_ANY, FAULT_TERMINATE, LEADER, LASTING}}},
    /* The node that obeys a reset dies halfway. */
    {{{MOMENT_ANY, FAULT_RESET, ANYONE, BRIEF},
      {MOMENT_RESET_WAIT, FAULT_CRASH, ACTOR, ANY_DURATION}}},
};
const size_t plot_count = COUNT_OF(plots);
