import dataclasses
import datetime
import decimal
import enum
import gc
import itertools
import math
import os
import random
from collections import Counter, namedtuple
from operator import add
from pathlib import PurePath

import known
import numpy as np
import pytest
from helpers import blocks, eventually
from stagecue import RDD, StatCounter, StorageLevel
from stagecue.errors import Unsupported


@pytest.mark.parametrize("expression", known.VALUES)
def test_values_are_pysparks(sc, expression):
    assert known.evaluate(sc, expression) == known.VALUES[expression]


Named = namedtuple("Named", "x y")
Colour = enum.Enum("Colour", "RED")


@dataclasses.dataclass(frozen=True)
class Record:
    name: str
    note: object = None


class Custom:
    def __eq__(self, other):
        return isinstance(other, Custom)

    def __hash__(self):
        return hash((type(self), None, "salt"))


def test_keys_that_python_calls_equal_meet_across_processes(start):
    deep = None
    for _ in range(50):
        deep = (deep,)
    families = [
        [1, 1.0, True, decimal.Decimal(1), np.int64(1), 1 + 0j],
        [(None, "a", 2), (None, "a", 2.0)],
        [(3, None), Named(3, None)],
        [frozenset([None, "x", 1]), frozenset([1.0, "x", None])],
        ["word", np.str_("word")],
        *([each] for each in (None, Record("r"), Custom(), Colour.RED, int, deep)),
        [datetime.date(2020, 1, 2)],
    ]
    sc = start("local-cluster[2,1,512]")
    keys = [key for family in families for key in family]
    pairs = sc.range(20, numSlices=20).flatMap(lambda _: [(key, os.getpid()) for key in keys])
    while len(set(pairs.values().collect())) < 2:  # Both executors must take part.
        pass
    grouped = pairs.groupByKey(101).mapValues(len)
    assert grouped.collectAsMap() == {family[0]: 20 * len(family) for family in families}
    assert grouped.count() == len(families)
    assert grouped.lookup("word") == [40]


def test_keys_that_remember_their_hash_meet_whichever_way_they_come(sc):
    for make in PurePath, lambda text: frozenset([PurePath(text), (1.5, text)]), Record:
        pairs = sc.range(100).map(str).keyBy(make)
        assert pairs.partitionBy(4).join(pairs, 4).count() == 100


def test_each_task_has_its_own_copy_of_a_closure(sc):
    seen, count = [], 0

    def remember(x):
        seen.append(x)
        return len(seen)

    def counting(x):
        nonlocal count
        count += 1
        return count

    for function in remember, counting, lambda x, held=[]: held.append(x) or len(held):
        assert sc.range(20, numSlices=10).map(function).collect() == [1, 2] * 10


def test_a_closure_is_sent_again_when_a_variable_has_changed(sc):
    for value in 1, 1.0, True, 0.0, -0.0, (1,), (1.0,), "1":
        assert repr(sc.range(1).map(lambda _: value).first()) == repr(value)  # noqa: B023


def test_records_keep_their_types_and_shapes(sc):
    shared, cycle, nested = [1], [], 0
    cycle.append(cycle)
    for _ in range(20):
        nested = {"in": (nested,)}
    odd = [bytearray(b"a"), Named(1, 2), np.float64(1), Colour.RED, Counter("a"), {1}, 1j, nested]
    plain = [-(2**70), -0.0, True, None, "\udc80é", b"", (), {1: {(2,): [3]}}, {"k": odd[0]}]
    for record in *plain, *odd:
        assert repr(sc.parallelize([[record]], 1).repartition(1).first()) == repr([record])
    twice, again = sc.parallelize([(shared, shared), cycle], 2).collect()
    assert twice[0] is twice[1] and again[0] is again


def test_a_combiner_sees_each_value_as_it_was_given(sc):
    def reusing(numbers):
        box = [0]
        for box[0] in numbers:
            yield "key", box

    pairs = sc.range(100).mapPartitions(reusing)
    assert pairs.combineByKey(sum, lambda total, box: total + box[0], add).first() == ("key", 4950)


@pytest.mark.parametrize("merge", [add, lambda a, b: a + b, max])
def test_combining_gives_what_a_dict_does(sc, merge):
    keys = [0, -1, -2, 1, 1.0, True, 2**61 - 2, 2**61 - 1, 2**61, 2.0**61, 2**64, "", None, (1,)]
    values = [1, -7, True, 0.1, -0.0, math.inf, 2**63 - 1, -(2**63), 2**64, np.float64(0.5)]
    for seed in range(30):
        chance = random.Random(seed)
        some = chance.sample(values, chance.randint(1, 4))
        many = [*keys * 9, *range(chance.choice([0, 700]))]
        pairs = [(chance.choice(many), chance.choice(some)) for _ in range(2000)]
        expected = {}
        for key, value in pairs:
            expected[key] = merge(expected[key], value) if key in expected else value
        rdd = sc.parallelize(pairs, 1)
        assert repr(rdd.reduceByKey(merge).collect()) == repr([*expected.items()]), seed
        assert repr(rdd.reduceByKeyLocally(merge)) == repr(expected), seed


def test_a_join_gives_the_same_whether_or_not_its_left_keys_are_known_to_differ(sc):
    once = sc.parallelize([*zip("cabad", range(5), strict=True)], 2).reduceByKey(add, 2)
    unknown = once.map(tuple, preservesPartitioning=True)
    right = sc.parallelize([*zip("bcbze", range(5), strict=True)], 2)
    for other, count in itertools.product([right, right.partitionBy(2)], [2, 3]):
        for join in RDD.join, RDD.leftOuterJoin:
            found, expected = (join(each, other, count).glom() for each in (once, unknown))
            assert found.collect() == expected.collect()
    assert sorted(once.join(right).collect()) == [("b", (2, 0)), ("b", (2, 2)), ("c", (0, 1))]


def test_stop_iteration_from_a_record_does_not_end_its_partition(sc):
    class Sly:
        def __bool__(self):
            raise StopIteration

        __iter__ = __bool__

        def __reduce__(self):
            return next, (iter(()),)

    with pytest.raises(RuntimeError, match="StopIteration"):
        sc.range(3).map(lambda _: Sly()).repartition(2).count()
    for step in RDD.filter, RDD.flatMap:
        with pytest.raises(RuntimeError, match="StopIteration"):
            step(sc.range(3), lambda _: Sly()).count()


def test_a_large_closure_travels(sc):
    large = os.urandom(3 << 20)
    assert sc.range(2).map(lambda i: large[i]).collect() == list(large[:2])


def test_take_reads_only_what_it_needs(sc):
    read = sc.accumulator(0)
    endless = sc.range(8, numSlices=8).flatMap(itertools.count).map(lambda x: read.add(1) or x)
    assert endless.take(3) == [0, 1, 2]
    assert read.value == 3
    assert sc.range(100, numSlices=50).filter(lambda x: x > 96).take(2) == [97, 98]
    assert endless.pipe("cat").first() == "0"


def test_a_command_that_cannot_be_read_is_refused_at_once(sc):
    for command, reason in (" ", "needs a command"), ("echo 'a", "closing quotation"):
        with pytest.raises(ValueError, match=reason):
            sc.range(1).pipe(command)


def test_a_local_iterator_computes_partitions_as_it_reaches_them(sc):
    read = sc.accumulator(0)
    records = sc.range(8, numSlices=4).map(lambda x: read.add(1) or x).toLocalIterator()
    assert (next(records), read.value) == (0, 2)


def test_samples_repeat_by_seed_and_have_the_right_sizes(sc):
    numbers = sc.range(20_000, numSlices=4)
    for replacing, fraction in (False, 0.1), (True, 0.1), (True, 2.5):
        drawn = numbers.sample(replacing, fraction, 5).collect()
        assert drawn == numbers.sample(replacing, fraction, 5).collect()
        assert drawn != numbers.sample(replacing, fraction, 6).collect()
        assert abs(len(drawn) - 20_000 * fraction) < 5 * math.sqrt(20_000 * fraction)
        assert (len(set(drawn)) < len(drawn)) == replacing
    small, large = (part.collect() for part in numbers.randomSplit([1, 3], 1))
    assert sorted(small + large) == list(range(20_000)) and 4700 < len(small) < 5300
    counts = numbers.keyBy(lambda x: x % 2).sampleByKey(False, {0: 0.5, 1: 0}, 1).countByKey()
    assert 4700 < counts[0] < 5300 and counts[1] == 0
    taken = numbers.takeSample(False, 500, 1)
    assert taken == numbers.takeSample(False, 500, 1) != sorted(taken)
    assert len(set(taken)) == 500 and 8500 < sum(taken) / 500 < 11500
    assert [len(sc.range(3).takeSample(replacing, 9)) for replacing in (False, True)] == [3, 9]
    assert 18_500 < numbers.union(numbers).map(str).countApproxDistinct(0.02) < 21_500


@pytest.mark.parametrize("ascending", [True, False])
def test_sorts_are_stable_and_balanced(sc, ascending):
    chance = random.Random(1)
    for draw in (
        lambda: chance.randrange(-(2**63), 2**63) >> chance.randrange(64),
        lambda: chance.choice([0.0, -0.0, math.inf, *(chance.gauss(0, 9) for _ in range(30))]),
        lambda: chance.choice([chance.randrange(999), chance.random() * 999, 2**64 + 1]),
        lambda: str(chance.randrange(999)),
    ):
        pairs = [(draw(), index) for index in range(6000)]
        parts = sc.parallelize(pairs, 3).sortByKey(ascending, 3).glom().collect()
        assert [*itertools.chain(*parts)] == sorted(
            pairs, key=lambda p: p[0], reverse=not ascending
        )
        assert max(map(len, parts)) < 4300


def test_a_key_function_orders_the_ranges_too(sc):
    pairs = sc.parallelize("abcdef").keyBy(str)
    assert "".join(pairs.sortByKey(True, 3, lambda k: -ord(k)).keys().collect()) == "fedcba"


def test_repartition_deals_evenly(sc):
    assert sc.range(12, numSlices=12).repartition(4).glom().map(len).collect() == [3] * 4
    assert sc.range(90_000, numSlices=1).repartition(9).glom().map(len).collect() == [10_000] * 9


def test_arrays_arrive_whole_and_writable(sc):
    arrays = [np.arange(400_000.0), np.ones((300, 300), order="F"), np.arange(9)[::2], np.empty(0)]
    shared = sc.broadcast(arrays)

    def double(pair):
        index, array = pair
        array += shared.value[index]
        return index, array

    found = sc.parallelize(enumerate(arrays)).partitionBy(3).cache().map(double).collectAsMap()
    assert all(np.array_equal(found[index], 2 * array) for index, array in enumerate(arrays))
    assert list(StatCounter([np.array([1, 4]), np.array([3, 2])]).max()) == [3, 4]


def test_persist_computes_once_until_unpersist(sc):
    calls = sc.accumulator(0)
    kept = sc.range(6).map(lambda x: calls.add(1) or random.random())
    kept.persist(StorageLevel.DISK_ONLY)
    first = kept.collect()
    assert (kept.map(float).collect(), calls.value) == (first, 6)
    assert kept.unpersist().collect() != first and not kept.is_cached


def test_blocks_go_with_their_objects(start):
    sc = start()
    shared = sc.broadcast("x")
    rdd = sc.parallelize([os.urandom(1 << 20)] * 4).map(lambda x, s=shared: (s.value, x))
    rdd = rdd.partitionBy(2).cache()
    del shared
    assert len(rdd.collect()) == 4
    kinds = "shuffle", "cache", "table", "result"
    assert [len(blocks(sc, kind)) for kind in (*kinds[:3], "broadcast")] == [2, 2, 1, 2]
    del rdd
    eventually(lambda: not any(blocks(sc, kind) for kind in kinds))
    assert len(blocks(sc, "broadcast")) == 1  # the workers' environment


def test_a_checkpoint_replaces_the_lineage(start, tmp_path):
    sc = start()
    sc.setCheckpointDir(tmp_path)
    rdd = sc.range(9).keyBy(lambda x: x % 3).reduceByKey(add, 2)
    rdd.checkpoint()
    assert not rdd.isCheckpointed()
    assert rdd.values().sum() == 36
    assert rdd.isCheckpointed() and rdd.getCheckpointFile().startswith(f"file:{tmp_path}")
    gc.collect()
    eventually(lambda: not blocks(sc, "shuffle"))
    assert rdd.toDebugString().count(b"\n") == 0
    assert rdd.glom().collect() == [[(0, 9), (2, 15)], [(1, 12)]]


def test_very_long_lineages_need_no_checkpoint(sc):
    rdd = sc.range(10)
    for _ in range(10_000):
        rdd = rdd.map(abs).flatMap(lambda x: [x + 1])
    assert rdd.sum() == 100_045
    for _ in range(1500):
        rdd = rdd.mapPartitions(lambda xs: (x - 1 for x in xs))
    rdd = rdd.keyBy(int)
    for index in range(1000):
        rdd = rdd.partitionBy(1 + index % 2)
    assert Counter(rdd.keys().collect()) == Counter(range(8500, 8510))


def test_what_needs_the_jvm_says_so(sc):
    rdd = sc.range(1)
    for call in rdd.barrier, rdd.toDF, rdd.saveAsSequenceFile, lambda: sc.textFile("hdfs://a/b"):
        with pytest.raises(Unsupported, match="no JVM"):
            call()


def test_longer_rows_are_joined_by_their_first_two_fields(sc):
    left, right = sc.parallelize([(1, 2, 3), (4, 5, 6)]), sc.parallelize([[1, 7, 8]])
    assert left.join(right).collect() == [(1, (2, 7))]
    assert left.subtractByKey(right).collect() == [(4, 5)]
