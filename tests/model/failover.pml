/* Safety model of zcache failover. Rule names (E2, L3, ...) refer to docs/failover.md.
 *
 * Run it in an empty directory:
 *   spin -a [-DSWITCH ...] failover.pml
 *   cc -O2 -DSAFETY -DNOREDUCE -DMEMLIM=7500 -o pan pan.c
 *   ./pan -E -n -w26 -m1000000
 * A pass says "errors: 0" with no "Search not completed" and no "max search
 * depth too small". For the shortest counterexample add -DSHORT_TRACE to spin
 * and -DBFS to cc. Replay it with the same switches:
 *   spin -t [-DSWITCH ...] failover.pml
 *
 * Bounds:   N nodes (2 or 3), WRITES, EPOCHS, CRASHES, WIPES (of ZooKeeper).
 * Options:  FOLLOWER_READS  adds F1 to F3.
 *           LOSSY_RESET     adds X3; losing data in a reset is then allowed.
 *           NO_SIGTERM      leaves out clean stops.
 *           CLIENT_ONLY     skips two_leaders, to show what a client would see.
 * Each BAD_ switch breaks one rule and must give an assertion failure:
 *   BAD_ANY_LEADER     E1  a node that is not in sync takes over
 *   BAD_KEEP_FOLLOWING E2  the candidate still acks and grants
 *   BAD_NO_WAIT        E2  the candidate does not wait out its promise
 *   BAD_LATE_WAIT      E2  it waits after the CAS, only before it serves
 *   BAD_KEEP_OLD       E3  the old leader stays in the view
 *   BAD_OLD_EPOCH      E4  a follower goes back to a lower epoch
 *   BAD_ALIGN          E5  logs are compared by length only
 *   BAD_TAIL           E6  the inherited tail counts as committed
 *   BAD_JOIN_EARLY     E6  a node is added before that tail is committed
 *   BAD_NODE_ID        M1  a restarted process passes for the old one
 *   BAD_JOIN_BEHIND    M3  the joiner lacks committed entries
 *   BAD_JOIN_COPY      M3  the joiner's copy holds uncommitted entries
 *   BAD_JOIN_NO_LEASE  M3  the joiner has granted no lease (FOLLOWER_READS)
 *   BAD_DROP_FIRST     M4  the leader stops waiting before the CAS lands
 *   BAD_GIVE_UP        Z1  a CAS without a reply counts as failed
 *   BAD_BLIND_RETRY    Z2  a leader edits the view of a later epoch
 *   BAD_RESTORE        Z4  a leader restores the view without leases (WIPES=1)
 *   BAD_WIPE_SHRINK    Z4  a missing view settles a CAS in doubt (WIPES=1)
 *   BAD_AUTO_CREATE    Z5  any new process creates a missing view (WIPES=1)
 *   BAD_BLANK_IN_DOUBT Z5  a node with a CAS in doubt counts as new
 *                          (N=2, EPOCHS=4, CRASHES=3, WIPES=1)
 *   BAD_NO_LEASE       L2  reads need no lease
 *   BAD_RESET_GUESS    X1  a restarted member resets without proof
 *   BAD_RESET_OUTSIDER X4  a non-member resets while a member runs (LOSSY_RESET)
 *   BAD_RESET_NO_WAIT  X2  a reset does not wait (FOLLOWER_READS or LOSSY_RESET)
 *   BAD_DIRTY_READ     F1  a follower ignores its tail (FOLLOWER_READS)
 *   BAD_LONG_READ      F2  a read lease outlasts the leader's (FOLLOWER_READS)
 *   BAD_DROP_READER    F3  a drop ignores the read lease (FOLLOWER_READS)
 *   BAD_KEEP_READERS   S1  a release ignores read leases (FOLLOWER_READS)
 *
 * What is abstracted:
 * - There is no election queue. Any node may think it is lowest at any time.
 *   That covers every wrong suspicion and every expired session.
 * - A freeze, a partition or a ZooKeeper outage is a step that is not taken.
 * - There is no clock. A lease lasts until some node waits it out.
 * - A message is delivered in one step. Acting on an ack is a later step.
 * - A CAS is three steps: send, land, learn. Any change fails those in flight.
 * - Reads are not steps. Whenever a node may answer one, its data is checked.
 * Not modelled: timing, progress, clock drift, retries, disk files, near caches.
 */
#ifndef N
#define N 3
#endif
#ifndef WRITES
#define WRITES 2
#endif
#ifndef EPOCHS
#define EPOCHS 3
#endif
#ifndef CRASHES
#define CRASHES 1
#endif
#ifndef WIPES
#define WIPES 0
#endif

/* A set of incarnations is a byte. Bits 0-2: running ones. Bits 3-5: dead ones. */
#define NOW(n)  (1 << (n))
#define DEAD(n) (8 << (n))
#define ANY(n)  (9 << (n))
#if N == 3
#define RUNNING 7
#else
#define RUNNING 3
#endif
#define SUBSET(a, b) (((a) & ~(b)) == 0)

/* A log is a set of writes, one bit each. Lower bits come first. */
#define COMMON(a, b) ((a) & (((a) ^ (b)) - 1) & ~((a) ^ (b)))
#define PREFIX(a, b) (COMMON(a, b) == (a))
#define FIRST(a)     ((a) & -(a))

#define FOLLOWER  0
#define CANDIDATE 1
#define LEADER    2
mtype = { IDLE, SENT, ORPHAN, WON, LOST };   /* a CAS; ORPHAN: nobody awaits it */

/* The view. Epoch 0 means that the znode is missing. */
byte v_epoch = 1, v_leader = NOW(0), v_sync = RUNNING;

/* Each node's one CAS. */
mtype cas[N] = IDLE;
byte c_epoch[N], c_leader[N], c_sync[N];
bool c_reset[N];

/* At the start node 0 leads and all are in sync. */
byte role[3] = { LEADER, FOLLOWER, FOLLOWER };
byte waiting[3] = { RUNNING, 0, 0 };  /* leader: waiting set */
byte known[3] = { RUNNING, 0, 0 };    /* leader: in_sync as last confirmed */
byte epoch[N] = 1;        /* highest epoch seen; 0 in a new process */
byte log[N];              /* entries held */
byte done[N];             /* leader: committed; others: applied */
byte tail[N];             /* leader: inherited entries not yet committed */
byte acked[N * N];        /* leader l: what f has acked, at l * N + f */
byte promise[EPOCHS + 1]; /* who has granted this epoch's leader a lease */
byte readers[EPOCHS + 1]; /* who holds a read lease from this epoch's leader */
#ifdef BAD_LATE_WAIT
bool owes[N];             /* leader: has yet to wait out its promise */
#define WAITED(n) (!owes[n])
#else
#define WAITED(n) true
#endif

/* The observer and the fault budget. */
byte history;             /* writes that clients may have seen since the last reset */
byte era = 1;             /* epoch of the last reset */
byte top = 1;             /* highest epoch ever stored */
byte writes, crashes, wipes;
#ifdef SHORT_TRACE         /* breadth-first search does not allow hidden variables */
#define SCRATCH byte
#else
#define SCRATCH hidden byte
#endif
SCRATCH i, tmp;
SCRATCH forked_history, lost_write, stale_read, dirty_read, two_leaders;
SCRATCH member_discards, needless_reset;

#define LEADS(n)   (role[n] == LEADER)
#define CAN_CAS(n) (cas[n] == IDLE || cas[n] == ORPHAN)
#ifdef BAD_NO_LEASE
#define LEASED(n)  true
#else
#define LEASED(n)  SUBSET(waiting[n], promise[epoch[n]] | NOW(n))
#endif
#define SERVES(n)  (LEADS(n) && LEASED(n) && WAITED(n))
#ifdef BAD_KEEP_FOLLOWING
#define LISTENS(f) (role[f] != LEADER)
#else
#define LISTENS(f) (role[f] == FOLLOWER)
#endif
#ifdef BAD_OLD_EPOCH
#define ACCEPTS(f, l) (LEADS(l) && LISTENS(f))
#else
#define ACCEPTS(f, l) (LEADS(l) && LISTENS(f) && epoch[f] <= epoch[l])
#endif

/* ---- Shared pieces ---- */

inline send_cas(n, e, who, sync) {
  cas[n] = SENT; c_epoch[n] = e; c_leader[n] = who; c_sync[n] = sync; c_reset[n] = false
}

inline clear_cas(n, state) {
  cas[n] = state; c_epoch[n] = 0; c_leader[n] = 0; c_sync[n] = 0; c_reset[n] = false
}

inline fail_cas_in_flight() {
  for (i : 0 .. N - 1) {
    if
    :: cas[i] == SENT   -> clear_cas(i, LOST)
    :: cas[i] == ORPHAN -> clear_cas(i, IDLE)
    :: else
    fi
  }
  skip
}

#define RETIRE(set, n) set = ((set) & NOW(n) -> (set) & ~NOW(n) | DEAD(n) : (set))

/* M1: the node's data is gone, so every mention of it now names a dead incarnation. */
inline new_incarnation(n) {
  log[n] = 0; done[n] = 0;
  for (i : 1 .. EPOCHS) { readers[i] = readers[i] & ~NOW(n) }
#ifndef BAD_NODE_ID
  RETIRE(v_sync, n); RETIRE(v_leader, n);
  for (i : 1 .. EPOCHS) { RETIRE(promise[i], n) }
  for (i : 0 .. N - 1) {
    RETIRE(waiting[i], n); RETIRE(known[i], n); RETIRE(c_sync[i], n); RETIRE(c_leader[i], n)
  }
#endif
  skip
}

inline stop_leading(n) {
  if
  :: LEADS(n) ->
#ifdef BAD_LATE_WAIT
     owes[n] = false;
#else
     /* Promises that protect nobody are forgotten. This only saves states. */
     promise[epoch[n]] = (readers[epoch[n]] -> promise[epoch[n]] : 0);
#endif
     done[n] = log[n];    /* a leader's store holds its whole log */
     tail[n] = 0; waiting[n] = 0; known[n] = 0;
     for (i : 0 .. N - 1) { acked[n * N + i] = 0 }
  :: else
  fi;
  role[n] = FOLLOWER
}

/* E2: n's promises end. So do the read leases nested in them (F2). */
inline wait_out_promise(n) {
  for (i : 1 .. EPOCHS) {
    if
    :: promise[i] & NOW(n) ->
       promise[i] = promise[i] & ~NOW(n);
#ifndef BAD_LONG_READ
       readers[i] = 0;
#endif
#ifdef BAD_LATE_WAIT
       for (tmp : 0 .. i - 1) { promise[tmp] = 0 }    /* older leases have ended too */
#endif
    :: else
    fi
  }
  skip
}

/* Replies go out for all that n has committed. Late acks from before a reset do not count. */
inline reply_to_clients(n) {
  if
  :: epoch[n] >= era ->
     tmp = PREFIX(history, done[n]) || PREFIX(done[n], history);
     forked_history = !tmp; assert(!forked_history);
     history = history | done[n]
  :: else
  fi
}

/* ---- Replication ---- */

inline write(n) { d_step {
  LEADS(n) && writes < WRITES ->
  log[n] = log[n] | (1 << writes); writes++;
  printf("%d takes write %d\n", n, writes)
} }

/* f aligns to l (E5), takes `count` entries (0 or 1), acks and grants a lease. */
inline replicate(l, f, count) { d_step {
  ACCEPTS(f, l) && PREFIX(done[f], log[l]) ->
  epoch[f] = epoch[l];
#ifdef BAD_ALIGN
  tmp = (log[f] != 0 && log[f] == FIRST(log[f]) && log[l] == FIRST(log[l]));
  if :: tmp && log[l] != 0 -> tmp = log[l] :: else ->
#endif
  log[f] = COMMON(log[f], log[l]);
  tmp = log[l] & ~log[f];
  log[f] = log[f] | (count -> FIRST(tmp) : 0);
  tmp = log[f];
#ifdef BAD_ALIGN
  fi;
#endif
  done[f] = done[f] | (done[l] & log[f]);
  if
  :: waiting[l] & NOW(f) ->
     acked[l * N + f] = tmp;
     promise[epoch[l]] = promise[epoch[l]] | NOW(f)
  :: else
  fi;
#ifdef FOLLOWER_READS
  if
  :: SERVES(l) && (known[l] & NOW(f)) -> readers[epoch[l]] = readers[epoch[l]] | NOW(f)
  :: else
  fi;
#endif
  printf("%d follows %d, log %d\n", f, l, log[f])
} }

/* L1: commit what the whole waiting set has acked. */
inline commit(n) { d_step {
  LEADS(n) && WAITED(n) && done[n] != log[n] ->
  tmp = log[n];
  for (i : 0 .. N - 1) { tmp = (i != n && (waiting[n] & ANY(i)) -> tmp & acked[n * N + i] : tmp) }
  done[n] = done[n] | tmp;
  tail[n] = tail[n] & ~tmp;
  reply_to_clients(n);
  printf("%d commits %d\n", n, done[n])
} }

/* E5: f has applied an entry that l lacks, so it starts again. */
inline discard(l, f) { d_step {
  ACCEPTS(f, l) && !PREFIX(done[f], log[l]) ->
  printf("%d discards its data\n", f);
  member_discards = v_sync & NOW(f); assert(!member_discards);
  new_incarnation(f)
} }

/* M2: a full copy includes what the leader has not committed. */
inline full_copy(l, f) { d_step {
  ACCEPTS(f, l) && log[f] == 0 && log[l] != done[l] && !(waiting[l] & NOW(f)) ->
  new_incarnation(f);
  epoch[f] = epoch[l]; log[f] = log[l]; done[f] = log[l];
  printf("%d copies %d\n", f, l)
} }

/* ---- Membership ---- */

inline start_waiting(l, f) { d_step {
  ACCEPTS(f, l) && epoch[f] == epoch[l] && !(waiting[l] & ANY(f)) ->
  waiting[l] = waiting[l] | NOW(f);
  printf("%d waits for %d\n", l, f)
} }

/* A CAS on a view of another epoch fails and changes nothing, so it is left out. */
inline cas_in(l, f) { d_step {
  LEADS(l) && CAN_CAS(l) && v_epoch == epoch[l] &&
#ifndef BAD_JOIN_EARLY
  tail[l] == 0 &&
#endif
#ifndef BAD_JOIN_BEHIND
  SUBSET(done[l], acked[l * N + f]) &&
#endif
#ifndef BAD_JOIN_COPY
  SUBSET(done[f], done[l]) &&
#endif
#ifndef BAD_JOIN_NO_LEASE
  (promise[epoch[l]] & NOW(f)) &&
#endif
  (waiting[l] & ~known[l] & NOW(f)) ->
  send_cas(l, epoch[l], NOW(l), known[l] | NOW(f));
  printf("%d sends CAS: add %d\n", l, f)
} }

inline cas_out(l, f) { d_step {
#ifdef BAD_BLIND_RETRY
  LEADS(l) && CAN_CAS(l) && v_epoch != 0 && (known[l] & ANY(f)) ->
  send_cas(l, v_epoch, v_leader, v_sync & ~ANY(f));
#else
  LEADS(l) && CAN_CAS(l) && v_epoch == epoch[l] && (known[l] & ANY(f)) ->
  send_cas(l, epoch[l], NOW(l), known[l] & ~ANY(f));
#endif
#ifdef BAD_DROP_FIRST
  waiting[l] = waiting[l] & ~ANY(f); acked[l * N + f] = 0;
#endif
  printf("%d sends CAS: drop %d\n", l, f)
} }

/* M4, F3 */
inline stop_waiting(l, f) { d_step {
  LEADS(l) && CAN_CAS(l) && (waiting[l] & ANY(f)) && !(known[l] & ANY(f)) ->
#ifndef BAD_DROP_READER
  readers[epoch[l]] = readers[epoch[l]] & ~NOW(f);
#endif
  waiting[l] = waiting[l] & ~ANY(f); acked[l * N + f] = 0;
  promise[epoch[l]] = promise[epoch[l]] & ~ANY(f);
  printf("%d stops waiting for %d\n", l, f)
} }

/* ---- Elections and resets ---- */

/* E1 to E3 */
inline take_over(n) { d_step {
#ifndef BAD_ANY_LEADER
  (v_sync & NOW(n)) &&
#endif
  role[n] == FOLLOWER && CAN_CAS(n) && v_epoch != 0 && v_epoch < EPOCHS ->
  role[n] = CANDIDATE;
#if !defined(BAD_NO_WAIT) && !defined(BAD_LATE_WAIT)
  wait_out_promise(n);
#endif
#ifdef BAD_KEEP_OLD
  send_cas(n, v_epoch + 1, NOW(n), v_sync);
#else
  send_cas(n, v_epoch + 1, NOW(n), v_sync & ~v_leader | NOW(n));
#endif
  printf("%d sends CAS: take over epoch %d\n", n, v_epoch + 1)
} }

#if defined(BAD_RESET_OUTSIDER)
#define MAY_RESET(n) (!(v_sync & NOW(n)))
#elif defined(BAD_RESET_GUESS) || defined(LOSSY_RESET)
#define MAY_RESET(n) (v_sync == 0 || (v_sync & DEAD(n)))
#else
#define MAY_RESET(n) (!(v_sync & RUNNING))
#endif
#ifdef BAD_BLANK_IN_DOUBT
#define BLANK(n) (epoch[n] == 0)
#else
#define BLANK(n) (epoch[n] == 0 && role[n] == FOLLOWER)
#endif
#ifdef BAD_AUTO_CREATE
#define MAY_CREATE(n) (epoch[n] == 0)
#else
#define MAY_CREATE(n) (BLANK(0) && BLANK(1) && BLANK(N - 1))
#endif

/* X1 to X3, Z5 */
inline reset(n) { d_step {
  role[n] == FOLLOWER && CAN_CAS(n) && top < EPOCHS &&
  (v_epoch != 0 -> MAY_RESET(n) : MAY_CREATE(n)) ->
#ifndef BAD_RESET_NO_WAIT
  for (i : 1 .. EPOCHS) { promise[i] = 0; readers[i] = 0 }
#endif
  new_incarnation(n);
  role[n] = CANDIDATE;
  send_cas(n, top + 1, NOW(n), NOW(n)); c_reset[n] = true;
  printf("%d sends CAS: reset\n", n)
} }

/* Z4 */
inline restore(n) { d_step {
#ifndef BAD_RESTORE
  SERVES(n) &&
#endif
  LEADS(n) && v_epoch == 0 && cas[n] != SENT ->
  send_cas(n, epoch[n], NOW(n), known[n]);
  printf("%d sends CAS: restore\n", n)
} }

inline cas_lands(n) { d_step {
  cas[n] == SENT || cas[n] == ORPHAN ->
  printf("CAS of %d lands\n", n);
  if
  :: c_reset[n] ->
#ifndef LOSSY_RESET
     needless_reset = (v_sync & RUNNING) && history; assert(!needless_reset);
#endif
     era = c_epoch[n]; history = 0; c_reset[n] = false
  :: else
  fi;
  v_epoch = c_epoch[n]; v_leader = c_leader[n]; v_sync = c_sync[n];
  top = (v_epoch > top -> v_epoch : top);
  if :: cas[n] == SENT -> cas[n] = WON :: else fi;
  fail_cas_in_flight()
} }

/* Z1: by a reply, however late, or by reading the view back. */
inline learn_won(n) { d_step {
  cas[n] == WON ->
  printf("%d learns that its CAS won\n", n);
  known[n] = c_sync[n];
  if
  :: role[n] == CANDIDATE ->
     role[n] = LEADER; epoch[n] = c_epoch[n]; waiting[n] = c_sync[n];
     for (i : 1 .. EPOCHS) { readers[i] = readers[i] & ~NOW(n) }
#ifdef BAD_LATE_WAIT
     owes[n] = true;
#endif
#ifdef BAD_TAIL
     done[n] = log[n]; reply_to_clients(n);
#endif
     tail[n] = log[n] & ~done[n]
  :: else
  fi;
  clear_cas(n, IDLE)
} }

/* Z1, Z2: the view has moved on. The node's own CAS may have won before that. */
inline step_down(n) { d_step {
  (LEADS(n) && v_epoch > epoch[n]) ||
  (role[n] == CANDIDATE && (cas[n] == LOST || (cas[n] == WON && v_epoch != c_epoch[n]))) ->
  stop_leading(n); clear_cas(n, IDLE);
  epoch[n] = (v_epoch > epoch[n] -> v_epoch : epoch[n]);
  printf("%d steps down\n", n)
} }

/* ---- Faults ---- */

/* The process ends and a new one starts. S1: a clean stop releases the leases. */
inline restart(n, clean) { d_step {
  crashes < CRASHES && (!clean || LEADS(n)) ->
  crashes++;
  if
  :: clean ->
     promise[epoch[n]] = 0;
#ifndef BAD_KEEP_READERS
     readers[epoch[n]] = 0;
#endif
     if    /* S3 */
     :: waiting[n] == NOW(n) && CAN_CAS(n) && v_epoch == epoch[n] -> send_cas(n, epoch[n], 0, 0)
     :: else
     fi
  :: else
  fi;
  stop_leading(n); new_incarnation(n); epoch[n] = 0;
  if :: cas[n] == SENT || cas[n] == ORPHAN -> cas[n] = ORPHAN :: else -> clear_cas(n, IDLE) fi;
  printf("%d restarts, clean %d\n", n, clean)
} }

/* Z3: sessions end with the data, so no earlier CAS can land. */
inline wipe() { d_step {
  wipes < WIPES ->
  wipes++; v_epoch = 0; v_leader = 0; v_sync = 0;
  fail_cas_in_flight();
  printf("ZooKeeper is wiped\n")
} }

#define PEER_STEPS(l, f) \
  :: replicate(l, f, 0) :: replicate(l, f, 1) :: discard(l, f) :: full_copy(l, f) \
  :: start_waiting(l, f) :: cas_in(l, f) :: cas_out(l, f) :: stop_waiting(l, f)
#define NEXT ((_pid + 1) % N)
#define PREV ((_pid + 2) % N)

active [N] proctype node() {
  do
  :: write(_pid)
  :: commit(_pid)
  PEER_STEPS(_pid, NEXT)
#if N == 3
  PEER_STEPS(_pid, PREV)
#endif
  :: take_over(_pid)
  :: reset(_pid)
  :: restore(_pid)
  :: cas_lands(_pid)
  :: learn_won(_pid)
  :: step_down(_pid)
  :: restart(_pid, false)
#ifndef NO_SIGTERM
  :: restart(_pid, true)
#endif
#ifdef BAD_LATE_WAIT
  :: d_step { owes[_pid] -> wait_out_promise(_pid); owes[_pid] = false;
              printf("%d has waited\n", _pid) }
#endif
#ifdef BAD_GIVE_UP
  :: d_step { LEADS(_pid) && (cas[_pid] == SENT || cas[_pid] == WON) ->
              if :: cas[_pid] == SENT -> cas[_pid] = ORPHAN :: else -> clear_cas(_pid, IDLE) fi;
              printf("%d gives up on its CAS\n", _pid) }
#endif
#ifdef BAD_WIPE_SHRINK
  :: d_step { LEADS(_pid) && v_epoch == 0 && (cas[_pid] == WON || cas[_pid] == LOST) ->
              clear_cas(_pid, IDLE); printf("%d gives up on its CAS\n", _pid) }
#endif
  od
}

/* Checks every reachable state. */
active proctype observer() {
  do
  :: wipe()
  :: d_step {
     for (i : 0 .. N - 1) {
       lost_write = (v_sync & NOW(i)) && !PREFIX(history, log[i]);
       assert(!lost_write);
       stale_read = SERVES(i) && !PREFIX(history, log[i]);
       assert(!stale_read);
#ifndef CLIENT_ONLY
       two_leaders = SERVES(i) && SERVES((i + 1) % N);
       assert(!two_leaders);
#endif
#ifdef FOLLOWER_READS
       /* F1 is sound if applied <= history <= log at every holder of a read lease. */
       for (tmp : 1 .. EPOCHS) {
#ifdef BAD_DIRTY_READ
         stale_read = (readers[tmp] & NOW(i)) && !PREFIX(history, done[i]);
#else
         stale_read = (readers[tmp] & NOW(i)) && !PREFIX(history, log[i]);
#endif
         assert(!stale_read);
         dirty_read = (readers[tmp] & NOW(i)) && tmp >= era && !PREFIX(done[i], history);
         assert(!dirty_read)
       }
#endif
     }
     skip
  }
  od
}
