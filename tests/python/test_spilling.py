import mmap
import random
from operator import add
from pathlib import Path

import pytest
from programs import groups
from stagecue import _spill


def pairs_of(index, _):
    chance = random.Random(index)
    return [(chance.choice([-1, chance.randrange(9000)]), n) for n in range(12_000)]


PAIRS = pairs_of(0, ()) + pairs_of(1, ())
GROUPS = groups(PAIRS)


def spools():
    import gc

    return sum(isinstance(each, _spill.Spool) for each in gc.get_objects())


@pytest.fixture
def pairs(start):
    sc = start(settings={"spark.python.worker.memory": "64k"})
    return sc.range(2, numSlices=2).mapPartitionsWithIndex(pairs_of)


def spilled(rdd):
    """Its records, given that each partition was on disk as they began to come."""
    found = rdd.mapPartitions(lambda records: [(next(records), spools(), list(records))]).collect()
    assert all(count > 0 for _, count, _ in found)
    return [record for first, _, rest in found for record in (first, *rest)]


def test_combining_grouping_and_sorting_spill_and_lose_nothing(pairs):
    sums = sorted((key, sum(values)) for key, values in GROUPS.items())
    assert sorted(spilled(pairs.reduceByKey(add))) == sums
    assert sorted(spilled(pairs.partitionBy(2).reduceByKey(add))) == sums
    for grouped in pairs.groupByKey(), pairs.partitionBy(2).groupByKey():
        assert sorted((k, list(v)) for k, v in spilled(grouped)) == sorted(GROUPS.items())
        assert grouped.mapValues(len).lookup(-1) == [len(GROUPS[-1])]
    assert spilled(pairs.sortByKey(False, 1)) == sorted(PAIRS, key=lambda p: p[0], reverse=True)


def test_joins_and_products_spill_and_lose_nothing(pairs):
    names = pairs.context.range(-1, 12_000, 2).map(lambda key: (key, str(key)))
    expected = [(k, (v, str(k) if k % 2 else None)) for k, v in PAIRS]
    expected += [(k, (None, str(k))) for k in range(-1, 12_000, 2) if k not in GROUPS]
    assert sorted(spilled(pairs.fullOuterJoin(names, 2)), key=repr) == sorted(expected, key=repr)
    product = pairs.context.range(2, numSlices=1).cartesian(pairs)
    assert sorted(spilled(product)) == sorted((n, pair) for n in range(2) for pair in PAIRS)


def test_a_join_of_distinct_keys_spills_its_right_side(pairs):
    left = pairs.context.range(-1, 12_000, 2).keyBy(int).reduceByKey(add, 2).mapValues(str)
    expected = [(k, (str(k), v)) for k in range(-1, 12_000, 2) for v in GROUPS.get(k, [None])]
    for right, partitions in (pairs, 2), (pairs.partitionBy(2), 2), (pairs, 3):
        assert groups(spilled(left.leftOuterJoin(right, partitions))) == groups(expected)
        assert left.join(right, partitions).count() == sum(key % 2 for key, _ in PAIRS)


def test_a_worker_gives_back_most_of_what_a_task_has_freed(start):
    def resident_bytes(_):
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    once = start("local").range(1)
    before = once.map(resident_bytes).first()
    peak = once.map(lambda _: [bytes(400) for _ in range(600_000)]).map(resident_bytes).first()
    assert peak - before > 200 << 20
    assert once.map(resident_bytes).first() - before < 100 << 20


def test_one_key_may_have_more_values_than_fit_in_memory(start):
    sc = start("local", {"spark.python.worker.memory": "4m", "stagecue.shuffle.memory": "4m"})

    def measure(values):
        before = _spill.memory_in_use()
        return sum(map(len, values)), before

    values = sc.range(4000, numSlices=2).map(lambda n: ("key", bytes(25_000 + n % 2)))
    ((total, held),) = values.groupByKey(1).values().map(measure).collect()
    assert total == 100_002_000
    assert held < total / 2
