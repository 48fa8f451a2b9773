"""Seeded random RDD programs over pairs, each with the records that plain Python says it makes.

A program is the text of an expression, so that any engine can run it and a failure can be read.
"""

import random
from collections import defaultdict
from typing import NamedTuple

KEYS = [*range(-2, 5), 2**70, 2.5, None, "", "a", "é€", b"a", (1, "a"), (None, (2,)), ()]


class Program(NamedTuple):
    text: str
    records: list
    is_ordered: bool  # PySpark promises the order of its records
    is_placed: bool  # and which partition each is in


def groups(pairs):
    found = defaultdict(list)
    for key, value in pairs:
        found[key].append(value)
    return found


def per_key(function):
    return lambda a: [(key, function(values)) for key, values in groups(a).items()]


def joined(keeps_left, keeps_right):
    def join(a, b):
        left, right = groups(a), groups(b)
        return [
            (key, 3 * (v or 0) - (w or 0) + (v is None) + 2 * (w is None))
            for key in {*left, *right}
            for v in left.get(key, [None] * keeps_right)
            for w in right.get(key, [None] * keeps_left)
        ]

    return join


def cogrouped(a, b):
    left, right = groups(a), groups(b)
    return [(key, sum(left[key]) - 2 * len(right[key])) for key in {*left, *right}]


SAME = list
MERGE = ".mapValues(lambda p: 3 * (p[0] or 0) - (p[1] or 0) + (p[0] is None) + 2 * (p[1] is None))"
SIZES = ".mapValues(lambda p: sum(p[0]) - 2 * len(p[1]))"

# What each does to order and placing: {n} is a number of partitions, and {m} one or None.
NARROW = {
    ".map(lambda p: (p[1] % 5, p[1] + 1))": lambda a: [(v % 5, v + 1) for _, v in a],
    ".filter(lambda p: p[1] % 3)": lambda a: [p for p in a if p[1] % 3],
    ".flatMap(lambda p: [p] * (p[1] % 3))": lambda a: [p for p in a for _ in range(p[1] % 3)],
    ".mapValues(lambda v: v * v % 17)": lambda a: [(k, v * v % 17) for k, v in a],
    ".flatMapValues(lambda v: range(v % 3))": lambda a: [
        (k, i) for k, v in a for i in range(v % 3)
    ],
    ".mapPartitions(lambda ps: ((k, -v) for k, v in ps))": lambda a: [(k, -v) for k, v in a],
    ".values().keyBy(lambda v: str(v % 4))": lambda a: [(str(v % 4), v) for _, v in a],
    ".glom().flatMap(list)": SAME,
    ".map(tuple).cache()": SAME,
    ".sample(False, 1.0, 7)": SAME,
}
BY_HASH = {
    ".partitionBy({n})": SAME,
    ".partitionBy({n}, lambda k: len(repr(k)))": SAME,
    ".reduceByKey(lambda v, w: v + w, {m})": per_key(sum),
    ".foldByKey(0, lambda v, w: v + w, {m})": per_key(sum),
    ".aggregateByKey([], lambda s, v: s + [v], lambda s, t: s + t, {m}).mapValues(max)": per_key(
        max
    ),
    ".combineByKey(lambda v: 1, lambda c, v: c + 1, lambda c, d: c + d, {m})": per_key(len),
    ".groupByKey({m}).mapValues(min)": per_key(min),
    ".groupBy(lambda p: p[1] % 3, {m}).mapValues(len)": lambda a: per_key(len)(
        (v % 3, k) for k, v in a
    ),
    ".distinct({m})": lambda a: list(set(a)),
    ".repartitionAndSortWithinPartitions({m}, keyfunc=repr)": SAME,
}
OF_TWO = {
    ".join({b}, {m})" + MERGE: joined(False, False),
    ".leftOuterJoin({b}, {m})" + MERGE: joined(True, False),
    ".rightOuterJoin({b}, {m})" + MERGE: joined(False, True),
    ".fullOuterJoin({b}, {m})" + MERGE: joined(True, True),
    ".cogroup({b}, {m})" + SIZES: cogrouped,
    ".groupWith({b})" + SIZES: cogrouped,
    ".subtractByKey({b}, {m})": lambda a, b: [p for p in a if p[0] not in dict(b)],
    ".subtract({b}, {m})": lambda a, b: [p for p in a if p not in b],
    ".intersection({b})": lambda a, b: list(set(a) & set(b)),
}
MOST_RECORDS = 400


def source(chance):
    keys = chance.sample(KEYS, chance.randint(1, len(KEYS)))
    size = chance.choice([0, 1, 3, 10, 25])
    records = [(chance.choice(keys), chance.randrange(9)) for _ in range(size)]
    return Program(f"sc.parallelize({records}, {chance.randint(1, 3)})", records, True, True)


def extended(chance, a, b):
    def then(step, records, is_ordered, is_placed):
        text = step.format(n=chance.randint(1, 3), m=chance.choice([None, 2, 3]), b=b.text)
        return Program(a.text + text, records, is_ordered, is_placed)

    kind = chance.choice(["narrow"] * 3 + ["hash"] * 3 + ["two"] * 3 + ["other"] * 3)
    if kind != "other":
        step, model = chance.choice(
            [*{"narrow": NARROW, "hash": BY_HASH, "two": OF_TWO}[kind].items()]
        )
        records = model(a.records, b.records) if kind == "two" else model(a.records)
        is_narrow = kind == "narrow"
        return then(step, records, is_narrow and a.is_ordered, a.is_placed or not is_narrow)
    descending = chance.random() < 0.5
    product = [(k, v + w) for k, v in a.records for _, w in b.records]
    choices = [
        (".union({b})", a.records + b.records, a.is_ordered and b.is_ordered, False),
        (".repartition({n})", a.records, False, False),
        (".cartesian({b}).map(lambda p: (p[0][0], p[0][1] + p[1][1]))", product, False, False),
        (
            f".sortBy(repr, {not descending}, {{m}})",
            sorted(a.records, key=repr, reverse=descending),
            True,
            False,
        ),
    ]
    # Spark's coalesce regroups by locality once there is a cache or a shuffle behind it.
    choices.append((".coalesce({n})", a.records, False, False))
    if a.is_ordered:
        indexed = [(key, index) for index, (key, _) in enumerate(a.records)]
        choices.append((".keys().zipWithIndex()", indexed, True, a.is_placed))
    return then(*chance.choice(choices))


def generate(seed):
    chance = random.Random(seed)
    program = source(chance)
    for _ in range(chance.randint(1, 4)):
        other = source(chance)
        if chance.random() < 0.5:
            other = extended(chance, other, source(chance))
        if len((longer := extended(chance, program, other)).records) <= MOST_RECORDS:
            program = longer
    return program
