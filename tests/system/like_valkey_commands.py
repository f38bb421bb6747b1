"""Random commands with odd arguments, for comparing replies with Valkey's.

In a form, a lower-case word names a method of Words, and any other word is itself. So that no
reply depends on the clock, a time is either past or hours away, and no two spans are close.
"""

import itertools
import random

STRINGS = [
    *("GET key", "GETDEL key", "STRLEN key", "MGET keys", "GETEX key getex_options"),
    *("SET key value", "SET key integer", "SET key fraction", "GETSET key value"),
    *("SET key value set_options", "SET key value set_options", "SETNX key value"),
    *("SETEX key span value", "PSETEX key span value", "MSET pairs", "MSETNX pairs"),
    *("GETRANGE key integer integer", "SUBSTR key offset offset", "DELIFEQ key value"),
    *("INCR key", "DECR key", "INCRBY key integer", "DECRBY key integer"),
    *("INCRBYFLOAT key fraction", "APPEND key value", "SETRANGE key offset value"),
]
KEYS = [
    *("DEL keys", "UNLINK key", "EXISTS keys", "TOUCH keys", "TYPE key", "DBSIZE"),
    *("RENAME key key", "RENAMENX key key", "COPY key key copy_options", "MOVE key cache"),
    *("KEYS pattern", "SCAN 0 COUNT 1000 scan_options", "SELECT valid_cache"),
]
EXPIRY = [
    *("EXPIRE key span conditions", "PEXPIRE key span conditions", "PERSIST key"),
    *("EXPIREAT key moment conditions", "PEXPIREAT key moment conditions"),
    *("TTL key", "PTTL key", "EXPIRETIME key", "PEXPIRETIME key"),
]
HASHES = [
    *("HSET key field_pairs", "HSET key field_pairs", "HMSET key field_pairs"),
    *("HSETNX key field value", "HGET key field", "HMGET key fields", "HDEL key fields"),
    *("HEXISTS key field", "HSTRLEN key field", "HLEN key", "HKEYS key", "HVALS key"),
    *("HGETALL key", "HINCRBY key field integer", "HINCRBYFLOAT key field fraction"),
    *("HSCAN key 0 COUNT 1000 hscan_options", "HRANDFIELD key whole_count with_values"),
]
TRANSACTIONS = ["MULTI", "MULTI", "EXEC", "EXEC", "EXEC", "DISCARD", "WATCH keys", "UNWATCH"]
FORMS = STRINGS + KEYS + EXPIRY + HASHES + TRANSACTIONS

KEY_NAMES = ["a", "b", "c", "d", "", b"\x00\xff\r\n", "k" * 200]
LARGEST = 2**63 - 1
NO_INTEGERS = ["", " 1", "1 ", "+1", "01", "-0", "1.5", "0x10", "ten", LARGEST + 1, -LARGEST - 2]
FRACTIONS = ["0.1", "-0.25", "1e3", "3.0", ".5", "5.", "1e-20", "-1e-20", "1e30", "0x1p4", "+2"]
ODD_FRACTIONS = ["inf", "-inf", "nan", "1e4932", "1e5000", "1e-5000", "1,5", "1e", b"1\x00"]


class Words:
    """Each method gives a word, or a list of them."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.spans = itertools.count(10**7, 10**6 + 7)

    def command(self, forms):
        words = self.expand(self.chance.choice(forms))
        luck = self.chance.random()
        if luck < 0.02 and len(words) > 1:
            return words[:-1]
        return [*words, "junk"] if luck > 0.98 else words

    def expand(self, form):
        words = []
        for name in form.split():
            made = getattr(self, name)() if name.islower() else self.any_case(name)
            words += made if isinstance(made, list) else [made]
        return words

    def any_case(self, word):
        return self.chance.choice([word, word.lower(), word.title()])

    def some(self, least, most, *forms):
        count = self.chance.randint(least, most)
        return self.expand(" ".join(self.chance.choices(forms, k=count)))

    def mostly(self, usual, odd):
        return self.chance.choice(usual if self.chance.random() < 0.8 else odd)

    def key(self):
        return self.chance.choice(KEY_NAMES)

    def keys(self):
        return self.some(1, 3, "key")

    def pairs(self):
        return self.some(1, 3, "key value")

    def field(self):
        return self.mostly(["f", "g", "h", 1], ["", b"\x00\r\n", "f" * 300])

    def fields(self):
        return self.some(1, 3, "field")

    def field_pairs(self):
        return self.some(1, 4, "field value", "field integer", "field fraction")

    def value(self):
        return self.mostly(["x", "hello", 7, ""], [bytes(range(256)), "v" * 600, "w" * 20_000])

    def integer(self):
        return self.mostly(range(-6, 7), [LARGEST, -LARGEST, -LARGEST - 1, 2**32, *NO_INTEGERS])

    def offset(self):
        return self.mostly(range(-3, 9), [700, 30_000, -(2**40), *NO_INTEGERS])

    def fraction(self):
        return self.mostly(FRACTIONS, ODD_FRACTIONS + NO_INTEGERS)

    def span(self):
        return self.mostly([next(self.spans)], [0, -1, LARGEST, -LARGEST - 1, *NO_INTEGERS])

    def moment(self):
        in_2100 = 4_102_444_800
        usual = [in_2100, in_2100 * 1000, in_2100 * 1000 + 499, in_2100 * 1000 + 500]
        return self.mostly(usual, [0, 1, -1, LARGEST, LARGEST // 1000, -LARGEST, *NO_INTEGERS])

    def conditions(self):
        return self.some(0, 2, "NX", "XX", "GT", "LT")

    def timing(self):
        return self.some(1, 1, "EX span", "PX span", "EXAT moment", "PXAT moment")

    def set_options(self):
        return self.some(1, 3, "timing", "timing", "NX", "XX", "GET", "KEEPTTL", "IFEQ value")

    def getex_options(self):
        return self.some(0, 2, "timing", "timing", "PERSIST", "KEEPTTL")

    def valid_cache(self):
        return self.mostly([0], [1])

    def cache(self):
        return self.mostly([0, 1], [16, -1, 2**31, *NO_INTEGERS])

    def copy_options(self):
        return self.some(0, 2, "REPLACE", "DB cache")

    def pattern(self):
        return self.chance.choice(
            ["*", "?", "[a-c]", "[^a]", "k*k", "", "\\a", "[", "*\n", "[c-a]"]
        )

    def type_name(self):
        return self.any_case(self.chance.choice(["STRING", "HASH", "LIST", "OTHER"]))

    def scan_options(self):
        return self.some(0, 2, "MATCH pattern", "TYPE type_name", "NOVALUES")

    def hscan_options(self):
        return self.some(0, 2, "MATCH pattern", "NOVALUES")

    def whole_count(self):
        """One that leaves nothing to chance."""
        return self.mostly([0, 100], NO_INTEGERS)

    def with_values(self):
        return self.some(0, 1, "WITHVALUES")
