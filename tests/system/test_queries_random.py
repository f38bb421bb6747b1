"""Seeded random queries, between random writes, must give what SQLite gives.

A statement is made once, with each field in «guillemets», and then spelled for each side.
QUERY_SEEDS=100 tries more seeds.
"""

import json
import math
import os
import random
import re
import sqlite3
import time

import pytest
from harness import ReplyError

SMALL = [0, 1, 2, 3, 7, -1, -5, 12, 100]
REALS = [0.5, 1.0, 2.25, -5.0, 7.75]
TEXTS = ["South", "south", "North", "", "it's", "50%", "a_b", "é", "É", "日本", "12", "2.5", 'q"\\']
WIDE = [2**53 - 1, 2**53, 2**53 + 1, 2**53 + 3]
EDGES = [2**63 - 1, 2**63 - 2, -(2**63), 1 - 2**63, 2.0**63, 2.0**53, -1e19, *WIDE]
MIXED = [*SMALL, *REALS, *TEXTS, True, False, None, [1, "x"], {"k": None}]
FIELDS = {
    "whole": SMALL,
    "amount": [*SMALL, *REALS, None],
    "region": TEXTS,
    "mixed": MIXED,
    "wide": [*SMALL, *WIDE],
    "edge": EDGES,
    "nested.x": MIXED,
    "nested.list[1]": SMALL,
    '"two words"': [True, False],
    "absent": [None],
}
KEYS = [f"k{number}" for number in range(20)]
SAMPLES = FIELDS | {"_key": KEYS}
# Whether a sum of the edges overflows depends on the order of its terms.
SUMMABLE = [field for field in FIELDS if field != "edge"]
PATTERNS = ["%", "s%", "%TH", "_", "__", "%o%h", "é", "k1_", "1%", "%.%", "%'%", "_本", "a_b", ""]
NOT_JSON = [b"", b"plain", b'{"whole": 1', b'{"whole": 1} x', b"\xff\x01", b"{'whole': 1}"]
NOT_OBJECTS = [b"7", b'"South"', b"null", b"[1, 2]", b"{}"]
FIELD = re.compile("«(.*?)»")


def random_value(chance):
    """Returns the bytes, and whether they are JSON."""
    if chance.random() < 0.1:
        value = chance.choice(NOT_JSON + NOT_OBJECTS)
        return value, value in NOT_OBJECTS
    drawn = {field: chance.choice(values) for field, values in FIELDS.items()}
    nested = {"x": drawn["nested.x"], "list": [0, drawn["nested.list[1]"]][: chance.randint(0, 5)]}
    members = [(field.strip('"'), value) for field, value in drawn.items() if "." not in field]
    members.append(("nested", nested if chance.random() < 0.9 else 5))
    chance.shuffle(members)
    document = {name: value for name, value in members if chance.random() < 0.85}
    document.pop("absent", None)
    style = {"ensure_ascii": chance.random() < 0.5, "indent": chance.choice([None, None, 1])}
    return json.dumps(document, **style).encode(), True


class Statement:
    """Its parts must be made in the order in which they are read, as they add to `arguments`."""

    def __init__(self, chance):
        self.chance = chance
        self.arguments = []
        self.is_ordered = False

    def maybe(self, text, share=0.3):
        return text if self.chance.random() < share else ""

    def fields(self, most):
        chosen = self.chance.sample(list(SAMPLES), self.chance.randint(1, most))
        return [f"«{field}»" for field in chosen]

    def constant(self, values):
        value = self.chance.choice(values)
        if isinstance(value, list | dict):
            value = minified(value)
        if self.chance.random() < 0.3:
            self.arguments.append(value)
            return "?"
        if isinstance(value, str):
            return "'" + value.replace("'", "''") + "'"
        return json.dumps(value)

    def comparison(self):
        field = self.chance.choice(list(SAMPLES))
        values = SAMPLES[field] if self.chance.random() < 0.8 else MIXED + EDGES
        subject, negation = f"«{field}»", self.maybe("NOT ")
        operator = self.chance.choice(["=", "=", "!=", "<>", "<", "<=", ">", ">="])
        match self.chance.randrange(10):
            case 0:
                items = [self.constant(values) for _ in range(self.chance.randint(1, 4))]
                return f"{subject} {negation}IN ({', '.join(items)})"
            case 1:
                low, high = self.constant(values), self.constant(values)
                return f"{subject} {negation}BETWEEN {low} AND {high}"
            case 2:
                return f"{subject} {negation}LIKE {self.constant(PATTERNS)}"
            case 3:
                return f"{subject} IS {negation}NULL"
            case 4:
                return f"{subject} {operator} {self.fields(1)[0]}"
            case 5:
                return f"{self.constant(values)} {operator} {subject}"
        return f"{subject} {operator} {self.constant(values)}"

    def condition(self, depth=3):
        if depth == 0 or self.chance.random() < 0.45:
            return self.maybe("NOT ", 0.15) + self.comparison()
        joint = self.chance.choice([" AND ", " OR "])
        both = self.condition(depth - 1) + joint + self.condition(depth - 1)
        return self.chance.choice(["{}", "({})", "NOT ({})"]).format(both)

    def source(self):
        return "FROM things" + (f" WHERE {self.condition()}" if self.chance.random() < 0.8 else "")

    def aggregates(self):
        def aggregate(name):
            field = self.chance.choice(SUMMABLE if name in ("SUM", "AVG") else list(SAMPLES))
            return f"{name}({self.maybe('DISTINCT ', 0.2)}«{field}»)"

        names = self.chance.choices(["COUNT", "SUM", "AVG", "MIN", "MAX"], k=3)
        return self.chance.sample(["COUNT(*)", *map(aggregate, names)], self.chance.randint(1, 3))

    def order(self, terms):
        """The terms must leave no two rows tied."""
        if self.chance.random() < 0.4:
            return ""
        self.is_ordered = True
        terms = [term + self.chance.choice(["", " ASC", " DESC"]) for term in terms]
        limit = f" LIMIT {self.constant([0, 1, 3, 20])}" if self.chance.random() < 0.6 else ""
        return f" ORDER BY {', '.join(terms)}{limit}"

    def select(self):
        fields = self.fields(2)
        listed = ", ".join(fields)
        match self.chance.randrange(4):
            case 0:
                terms = [*self.fields(2), "«_key»"]
                return f"SELECT {listed} {self.source()}{self.order(terms)}"
            case 1:
                return f"SELECT DISTINCT {listed} {self.source()}{self.order(fields)}"
            case 2:
                return f"SELECT {', '.join(self.aggregates())} {self.source()}"
        terms = ["COUNT(*)", *fields] if self.chance.random() < 0.3 else fields
        columns = ", ".join(fields + self.aggregates())
        return f"SELECT {columns} {self.source()} GROUP BY {listed}{self.order(terms)}"


def minified(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def sortable(cell):
    if cell is None:
        return 0, 0
    if isinstance(cell, int | float):
        return 1, cell
    return 2, cell if isinstance(cell, str) else minified(cell)


def is_same(ours, theirs):
    """Only a real may be rounded otherwise, as its terms are added in another order."""
    if ours[0] == 1 and isinstance(theirs[1], float):
        return math.isclose(ours[1], theirs[1], rel_tol=1e-12, abs_tol=1e-12)
    return ours == theirs


class Twins:
    """The cache `things`, and a table with the same entries."""

    def __init__(self, connection, chance, max_entries):
        self.connection = connection
        self.chance = chance
        self.max_entries = max_entries
        self.indexed = set()
        self.sqlite = sqlite3.connect(":memory:")
        self.sqlite.execute("CREATE TABLE entries (key PRIMARY KEY, document)")
        self.sqlite.execute("CREATE VIEW things AS SELECT * FROM entries WHERE document NOT NULL")
        connection.call("ZC.CACHE", "CREATE", "things", "MAX-ENTRIES", max_entries)
        connection.call("SELECT", "things")

    def ask(self, text, arguments=()):
        def respelled(word):
            return self.chance.choice([str.upper, str.lower, str.title])(word[0])

        parts = re.split("('[^']*')", FIELD.sub(r"\1", text))
        parts[::2] = [re.sub(r"\b[A-Z]{2,}\b", respelled, part) for part in parts[::2]]
        try:
            page = json.loads(
                self.connection.call("ZC.QUERY", "".join(parts), *map(json.dumps, arguments))
            )
        except ReplyError as error:
            pytest.fail(f"{text} with {arguments}: {error}")
        rows = page["rows"]
        while page["more"]:
            page = json.loads(self.connection.call("ZC.QUERY.MORE", page["cursor"]))
            rows += page["rows"]
        return page | {"rows": rows}

    def ask_sqlite(self, text, arguments=()):
        def extraction(field):
            return "key" if field[1] == "_key" else f"json_extract(document, '$.{field[1]}')"

        return self.sqlite.execute(FIELD.sub(extraction, text), arguments)

    def forget(self, keys):
        self.sqlite.executemany("DELETE FROM entries WHERE key = ?", [(key,) for key in keys])

    def keys(self):
        return {key for (key,) in self.sqlite.execute("SELECT key FROM entries")}

    def live_keys(self):
        return {key.decode() for key in self.connection.call("KEYS", "*")}

    def write(self, count):
        commands = []
        for _ in range(count):
            key = f"k{self.chance.randrange(2 * self.max_entries)}"
            value, is_json = random_value(self.chance)
            commands.append(("SET", key, value, *self.chance.choice([(), ("EX", 1000)])))
            row = key, value.decode() if is_json else None
            self.sqlite.execute("REPLACE INTO entries VALUES (?, ?)", row)
        assert set(self.connection.pipeline(commands)) == {"OK"}

        evicted = self.keys() - self.live_keys()
        self.forget(evicted)
        assert not evicted or len(self.keys()) == self.max_entries

    def remove(self, count):
        keys = sorted(self.keys())
        keys = self.chance.sample(keys, min(count, len(keys)))
        endings = [self.chance.choice([("DEL", key), ("PEXPIRE", key, 1)]) for key in keys]
        self.connection.pipeline(endings)
        self.forget(keys)
        time.sleep(0.003)

    def index(self, fields):
        for field in sorted(self.indexed ^ set(fields)):
            self.ask(f"{'CREATE' if field in fields else 'DROP'} INDEX ON things ({field})")
        self.indexed = set(fields)

    def check_select(self):
        statement = Statement(self.chance)
        text = statement.select()
        ours = self.ask(text, statement.arguments)["rows"]
        theirs = self.ask_sqlite(text, statement.arguments).fetchall()
        ours, theirs = ([[*map(sortable, row)] for row in rows] for rows in (ours, theirs))
        if not statement.is_ordered:
            ours, theirs = sorted(ours), sorted(theirs)
        context = f"{text} with {statement.arguments}, indexes on {sorted(self.indexed)}"
        assert len(ours) == len(theirs), context
        for our_row, their_row in zip(ours, theirs, strict=True):
            cells = zip(our_row, their_row, strict=True)
            assert all(is_same(*pair) for pair in cells), f"{our_row} != {their_row}: {context}"

    def check_delete(self):
        statement = Statement(self.chance)
        source = f"FROM things WHERE ({statement.condition(1)}) AND «whole» < 2"
        doomed = [key for (key,) in self.ask_sqlite(f"SELECT key {source}", statement.arguments)]
        assert self.ask(f"DELETE {source}", statement.arguments)["rows"] == [[len(doomed)]], source
        self.forget(doomed)
        assert self.live_keys() == self.keys(), source

    def check_whole_documents(self):
        documents = dict(self.sqlite.execute("SELECT * FROM things"))
        rows = self.ask("SELECT * FROM things")["rows"]
        assert dict(rows) == {key: json.loads(text) for key, text in documents.items()}
        counted = self.ask("SELECT COUNT(*), COUNT(whole) FROM things")
        assert counted["rows"][0][0] == len(rows) == len(documents)
        assert counted["skipped"] == len(self.keys()) - len(documents)


INDEXINGS = {
    "none": lambda _: [],
    "all": lambda _: list(FIELDS),
    "changing": lambda chance: chance.sample(list(FIELDS), chance.randint(0, 7)),
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("QUERY_SEEDS", "1"))))
@pytest.mark.parametrize("indexing", INDEXINGS)
@pytest.mark.parametrize(("entries", "rounds", "queries"), [(100, 12, 40), (2500, 2, 12)])
def test_queries_give_what_sqlite_gives(node, seed, indexing, entries, rounds, queries):
    chance = random.Random(f"{seed} {indexing} {entries}")
    with node.connect() as connection:
        twins = Twins(connection, chance, entries)
        twins.write(entries)
        for _ in range(rounds):
            twins.index(INDEXINGS[indexing](chance))
            twins.write(entries // 2)
            twins.remove(entries // 10)
            twins.check_whole_documents()
            for _ in range(queries):
                twins.check_select()
            twins.check_delete()
