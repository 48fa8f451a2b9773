"""Expressions with their values, as PySpark 4.1.2 gives them. The slow tests ask it again."""

PRELUDE = """
from operator import add
P = sc.parallelize
r = P([3, 1, 2], 2)
pairs = P([("a", 1), ("b", 2), ("a", 3)], 3)
hashed, other = pairs.partitionBy(4), P([("a", 5)], 2).partitionBy(4)

def layout(*rdds):
    return [(rdd.getNumPartitions(), rdd.partitioner is not None) for rdd in rdds]

def raised(action):
    try:
        action()
    except Exception as error:
        return next(kind.__name__ for kind in (ValueError, TypeError) if isinstance(error, kind))
"""

VALUES = {
    "P(list(range(10)), 4).glom().collect()": [[0, 1], [2, 3], [4, 5], [6, 7, 8, 9]],
    "P(range(11), 3).glom().collect()": [[0, 1, 2], [3, 4, 5, 6], [7, 8, 9, 10]],
    "P(iter('ab'), 5).glom().collect()": [[], [], ["a"], [], ["b"]],
    "P(list(range(5000)), 3).glom().map(len).collect()": [1024, 2048, 1928],
    "sc.range(9, 0, -3, 2).glom().collect(), sc.range(2).collect()": ([[9], [6, 3]], [0, 1]),
    "P(range(10), 5).coalesce(2).glom().collect()": [[0, 1, 2, 3], [4, 5, 6, 7, 8, 9]],
    "layout(hashed + other, hashed + r, sc.union([hashed, other]))": [(4, 1), (6, 0), (4, 0)],
    "layout(hashed.join(other), hashed.join(pairs), r.subtract(r))": [(4, 1), (7, 1), (4, 0)],
    "layout(hashed.filter(bool), hashed.keys(), r.cartesian(pairs))": [(4, 1), (4, 0), (6, 0)],
    "layout(sc.emptyRDD(), sc.emptyRDD().repartition(2), r.coalesce(9))": [(0, 0), (2, 0), (2, 0)],
    "sc.emptyRDD().reduceByKey(add).collect(), sc.emptyRDD().sum()": ([], 0),
    "sc.emptyRDD().union(r).collect(), sc.emptyRDD().cartesian(r).count()": ([3, 1, 2], 0),
    "[[k for k, _ in p] for p in P([(k, 0) for k in (None, -1, 2.5)])"
    ".partitionBy(7).glom().collect()]": [[None], [], [], [2.5], [], [-1], []],
    "r.take(2), r.take(9), r.take(0), r.first(), r.isEmpty()": ([3, 1], [3, 1, 2], [], 3, False),
    "r.top(2), r.takeOrdered(2), r.top(1, lambda x: -x)": ([3, 2], [1, 2], [1]),
    "r.max(), r.min(), r.max(lambda x: x % 3), r.sum(), r.count()": (3, 1, 2, 6, 3),
    "r.fold(10, add), r.aggregate(10, add, add), r.treeAggregate(10, add, add)": (36, 36, 26),
    "r.reduce(add), P(range(20), 12).treeReduce(add, 3)": (6, 190),
    "r.aggregate([], lambda s, x: s.append(x) or s, add)": [3, 1, 2],
    "list(r.toLocalIterator()), list(r.toLocalIterator(True))": ([3, 1, 2], [3, 1, 2]),
    "r.zip(r.map(str)).collect()": [(3, "3"), (1, "1"), (2, "2")],
    "r.zipWithUniqueId().collect()": [(3, 0), (1, 1), (2, 3)],
    "r.mapPartitionsWithIndex(lambda i, xs: [(i, sum(xs))]).collect()": [(0, 3), (1, 3)],
    "sc.runJob(r, list, [1, 0])": [1, 2, 3],
    "pairs.collectAsMap(), pairs.reduceByKeyLocally(add)": ({"a": 3, "b": 2}, {"a": 4, "b": 2}),
    "dict(pairs.countByKey()), r.countByValue()[9]": ({"a": 2, "b": 1}, 0),
    "pairs.lookup('a'), pairs.sortByKey().lookup('b'), pairs.lookup('z')": ([1, 3], [2], []),
    "pairs.sortByKey(False, 2).collect()": [("b", 2), ("a", 1), ("a", 3)],
    "pairs.sortByKey(True, 1, lambda k: -ord(k)).keys().collect()": ["b", "a", "a"],
    "pairs.repartitionAndSortWithinPartitions(1, ascending=False).first()": ("b", 2),
    "[(k, [*map(len, g)]) for k, g in other.groupWith(pairs, other).sortByKey().collect()]": [
        ("a", [1, 2, 1]),
        ("b", [0, 1, 0]),
    ],
    "r.mean(), r.sampleVariance(), r.sampleStdev(), round(r.stdev() ** 2 / r.variance(), 9)": (
        2,
        1,
        1,
        1,
    ),
    "repr(P([1, 3]).stats())": "(count: 2, mean: 2.0, stdev: 1.0, max: 3.0, min: 1.0)",
    "float(r.stats().asDict()['variance']), float(P([1, 3]).stats().asDict(True)['stdev'])": (1, 1),
    "r.histogram(2), r.histogram([0, 2, 3])": (([1, 2, 3], [1, 2]), ([0, 2, 3], [1, 2])),
    "r.histogram(4)": ([1, 1.5, 2, 2.5, 3], [1, 0, 1, 1]),
    "P([1, 1, None]).histogram(3), P('acb').histogram(('a', 'b', 'c'))[1]": (([1, 1], [2]), [1, 2]),
    "r.countApprox(9999), float(r.sumApprox(9999)), r.meanApprox(9999).high": (3, 6, 2),
    "P(['a\\n', 1], 1).pipe('cat').collect(), r.pipe('env', {'A': 'b'}).first()": (
        ["a", "1"],
        "A=b",
    ),
    "r.pipe('grep 9').collect()": [],
    "raised(P([]).first), raised(lambda: P([]).reduce(add))": ("ValueError", "ValueError"),
    "[raised(lambda: r.histogram(b)) for b in (0, [2, 1], 1.5)]": [
        *["ValueError"] * 2,
        "TypeError",
    ],
    "raised(lambda: r.zip(pairs)), raised(lambda: r.sample(False, -1))": ("ValueError",) * 2,
    "str(r.map(str).cache().getStorageLevel())": "Memory Serialized 1x Replicated",
    "r.map(str).setName('n').name(), sc.defaultMinPartitions, sc.version": ("n", 2, "4.1.2"),
}


def evaluate(sc, expression):
    names = {"sc": sc}
    exec(PRELUDE, names)
    return eval(expression, names)
