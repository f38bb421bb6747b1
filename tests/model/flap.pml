/* Does zcache settle when links between nodes are cut but all reach ZooKeeper?
 * It checks D1 to D3 and E3 of docs/failover.md for three nodes and every set of cut links.
 *
 *   spin -a [-DSWITCH ...] flap.pml && cc -O2 -DNOREDUCE -o pan pan.c && ./pan -a -E -n
 *
 * An acceptance cycle is a cluster that never settles. Switches:
 *   BAD_ANYONE_ACCUSES  D1  a non-member may delete the leader's znode
 *   BAD_SAME_TIMEOUT    D2  the leader does not act first
 *   BAD_LONE_DROPS      D3  a leader that hears nobody acts first too
 *   BAD_KEEP_OLD        E3  the old leader stays in the view
 *   CYCLES_ONLY         skips the check on who leads in the end
 *
 * Cuts are silent and permanent. A one-way cut counts as a cut, since leases need
 * both ways. Timeouts are priorities: the shorter one always fires first.
 */
#define SET(n)      (1 << (n))
#define MEMBER(n)   (in_sync & SET(n))
#define LINK(a, b)  ((a) == (b) || !cut[3 - (a) - (b)])
#define HEARD(n)    ((LINK(n, 0) -> 1 : 0) | (LINK(n, 1) -> 2 : 0) | (LINK(n, 2) -> 4 : 0))
#define ISOLATED(n) (HEARD(n) == SET(n))

#ifdef BAD_LONE_DROPS
#define HOLDS_BACK false
#else
#define HOLDS_BACK (in_sync == 7 && ISOLATED(leader))
#endif
#ifdef BAD_SAME_TIMEOUT
#define MAY_DROP   true
#define MAY_ACCUSE true
#else
#define MAY_DROP   (!HOLDS_BACK)
#define MAY_ACCUSE (HOLDS_BACK || !(in_sync & ~HEARD(leader)))
#endif
#ifdef BAD_ANYONE_ACCUSES
#define ACCUSER(n) true
#else
#define ACCUSER(n) MEMBER(n)
#endif

bool cut[3];                  /* cut[n]: the link between the other two nodes */
byte queue[3] = { 0, 1, 2 };  /* the election znodes, lowest first */
byte leader = 0, in_sync = 7;

inline requeue_lowest() {
  d_step { queue[0] = queue[1]; queue[1] = queue[2]; queue[2] = 3 - queue[0] - queue[1] }
}

#define SETTLED (queue[0] == leader)
#define STEPS(n) \
  :: SETTLED && MEMBER(n) && !LINK(leader, n) && MAY_DROP -> in_sync = in_sync & ~SET(n) \
  :: SETTLED && !MEMBER(n) && LINK(leader, n) -> in_sync = in_sync | SET(n) \
  :: SETTLED && ACCUSER(n) && !LINK(leader, n) && MAY_ACCUSE -> requeue_lowest()

active proctype cluster() {
  if :: cut[0] = true :: skip fi;
  if :: cut[1] = true :: skip fi;
  if :: cut[2] = true :: skip fi;
accept_unsettled:
  do
  STEPS(0)
  STEPS(1)
  STEPS(2)
  :: !SETTLED && !MEMBER(queue[0]) -> requeue_lowest()
  :: !SETTLED && MEMBER(queue[0]) ->
#ifndef BAD_KEEP_OLD
     in_sync = in_sync & ~SET(leader);
#endif
     leader = queue[0]
  :: else -> break
  od;
#ifndef CYCLES_ONLY
  /* If any two nodes can talk, the cluster ends with two or more members. */
  assert(in_sync != SET(leader) || (cut[0] && cut[1] && cut[2]))
#endif
}
