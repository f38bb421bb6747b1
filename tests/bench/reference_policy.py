"""The generational policy as designed, for entries of one size. The server must not miss more.

docs/generations.md explains it, and lists what the server does differently.
"""

from collections import deque

YOUNG_SLOTS, PROMOTED_SLOTS = 10, 2
MASK = (1 << 64) - 1


def mix(key):
    mixed = (key + 1) * 0x9E3779B97F4A7C15 & MASK
    for _ in range(2):
        mixed = (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93 & MASK
    return mixed ^ mixed >> 32


class Ghost:
    def __init__(self, capacity):
        self.buckets = [[0] * (YOUNG_SLOTS + PROMOTED_SLOTS) for _ in range(capacity // 8)]

    def _locate(self, key):
        mixed = mix(key)
        return self.buckets[(mixed >> 32) * len(self.buckets) >> 32], mixed & 0xFFFF or 1

    def add(self, key, first_slot, slots):
        bucket, fingerprint = self._locate(key)
        del bucket[first_slot + slots - 1]
        bucket.insert(first_slot, fingerprint)

    def take(self, key):
        """Forgets the key, and returns the slot that it had, or None."""
        bucket, fingerprint = self._locate(key)
        if fingerprint not in bucket:
            return None
        slot = bucket.index(fingerprint)
        bucket[slot] = 0
        return slot


class ReferenceCache:
    """`capacity` is 8 entries or more."""

    def __init__(self, capacity):
        self.capacity = capacity
        self.target = capacity // 8
        self.ghost = Ghost(capacity)
        self.nursery, self.trial, self.middle, self.old = (deque() for _ in range(4))
        self.hits = {}
        self.returned = set()

    def misses(self, key):
        """Serves one request."""
        if key in self.hits:
            self.hits[key] = min(self.hits[key] + 1, 3)
            return False
        slot = self.ghost.take(key)
        if slot == 0:
            self.target = min(self.capacity * 7 // 8, self.target + 2)
        elif slot == YOUNG_SLOTS:
            self.target = max(1, self.capacity // 32, self.target - 2)
        if len(self.hits) == self.capacity:
            self._free_a_slice()
        self._insert(key, has_returned=slot is not None)
        return True

    def _insert(self, key, has_returned):
        self.nursery.append(key)
        self.hits[key] = 0
        if has_returned:
            self.returned.add(key)
        while len(self.nursery) > min(self.target * 3 // 4, self.capacity // 8):
            self.trial.append(self.nursery.popleft())
            self.hits[self.trial[-1]] = 0

    def _free_a_slice(self):
        kept = self.capacity - max(1, min(32, self.capacity // 256))
        while len(self.hits) > kept:
            if len(self.nursery) + len(self.trial) >= self.target:
                self._judge_young((self.trial or self.nursery).popleft())
            else:
                self._judge_promoted(
                    self.old if len(self.old) > 3 * len(self.middle) else self.middle
                )

    def _judge_young(self, key):
        if self.hits[key] or key in self.returned:
            self.returned.discard(key)
            self.hits[key] = 0
            self.middle.append(key)
        else:
            del self.hits[key]
            self.ghost.add(key, 0, YOUNG_SLOTS)

    def _judge_promoted(self, queue):
        key = queue.popleft()
        if self.hits[key]:
            self.hits[key] //= 2
            self.old.append(key)
        elif queue is self.old:
            self.middle.append(key)
        else:
            del self.hits[key]
            self.ghost.add(key, YOUNG_SLOTS, PROMOTED_SLOTS)
