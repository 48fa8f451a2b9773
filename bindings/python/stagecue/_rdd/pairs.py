"""RDDs of (key, value) pairs, and the operators that are built on keys."""

from __future__ import annotations

import copy
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar, cast

from stagecue import _joins, _plans, _programs, _sorting, _tables
from stagecue._native import portable_hash
from stagecue._plans import Built, Plan
from stagecue._programs import FLAT_MAP_VALUES, MAP, MAP_VALUES, PARTITION, Step
from stagecue._rdd.lineage import Lineage, Partitioner
from stagecue._rdd.transformations import Transformations, checked_partitions
from stagecue.resultiterable import ResultIterable

if TYPE_CHECKING:
    from stagecue.rdd import RDD

T_co = TypeVar("T_co", covariant=True)
K = TypeVar("K")
V = TypeVar("V")
U = TypeVar("U")
Route = Callable[[Any], int]

SAMPLES_PER_RANGE = 300
MOST_SAMPLES = 1_000_000
GROUP_FIRST: Step = PARTITION, _tables.group_first
# PySpark joins longer rows, such as those of a CSV file, by their first two fields.
FIRST_TWO: Step = MAP, itemgetter(0, 1)


def identity(value: U) -> U:
    return value


def _as_key(record: Any) -> tuple[Any, None]:
    return record, None


def _first(first: Any, second: Any) -> Any:
    return first


class Pairs(Transformations[T_co]):
    def keys(self: Pairs[tuple[K, V]]) -> RDD[K]:
        return self._then("keys", MAP, itemgetter(0))

    def values(self: Pairs[tuple[K, V]]) -> RDD[V]:
        return self._then("values", MAP, itemgetter(1))

    def mapValues(self: Pairs[tuple[K, V]], f: Callable[[V], U]) -> RDD[tuple[K, U]]:
        return self._then("mapValues", MAP_VALUES, f, True)

    def flatMapValues(self: Pairs[tuple[K, V]], f: Callable[[V], Iterable[U]]) -> RDD[tuple[K, U]]:
        return self._then("flatMapValues", FLAT_MAP_VALUES, f, True)

    def sampleByKey(
        self: Pairs[tuple[K, V]],
        withReplacement: bool,
        fractions: Mapping[K, float],
        seed: int | None = None,
    ) -> RDD[tuple[K, V]]:
        from stagecue import _sampling

        if not all(fraction >= 0 for fraction in fractions.values()):
            raise ValueError("Fractions must be nonnegative.")
        seed = _sampling.choose_seed(seed)
        step = partial(_sampling.sample_by_key, withReplacement, fractions, seed)
        return self._by_position("sampleByKey", step, True)

    # ---- Placing ----

    def _choose(self, wanted: int | None, route: Route, usual: int | None = None) -> Partitioner:
        if wanted is not None:
            return Partitioner(checked_partitions(wanted), route)
        if "spark.default.parallelism" in self.ctx._session.conf:
            return Partitioner(self.ctx.defaultParallelism, route)
        return Partitioner(self.getNumPartitions() if usual is None else usual, route)

    def _shuffle(self, partitioner: Partitioner, *steps: Step) -> Built:
        count, route = partitioner
        writer = _programs.write_routed, count, None if route is portable_hash else route
        return _plans.shuffle(self.ctx._session, self._plan(*steps), writer, count)

    def _regroup(
        self, label: str, partitioner: Partitioner, before: Step, after: Any, in_place: Any
    ) -> RDD[Any]:
        """Run a step on each side of a shuffle, or just one if the keys are in place already."""
        if self.partitioner == partitioner:
            made = self._then(label, PARTITION, in_place, True)
        else:
            plan = _plans.reading(self._shuffle(partitioner, before))
            made = self._made(label, plan._replace(steps=((PARTITION, after),)), (), partitioner)
        made._has_each_key_once = True
        return made

    def partitionBy(
        self: Pairs[tuple[K, V]],
        numPartitions: int | None,
        partitionFunc: Callable[[K], int] = portable_hash,
    ) -> RDD[tuple[K, V]]:
        """Put each pair into partition `partitionFunc(key) % numPartitions`."""
        partitioner = self._choose(numPartitions, partitionFunc)
        if self.partitioner == partitioner:
            return cast("RDD[tuple[K, V]]", self)
        return self._made(
            "partitionBy", _plans.reading(self._shuffle(partitioner)), (), partitioner
        )

    # ---- Combining ----

    def _combine(
        self, label: str, create: Any, fold: Any, merge: Any, wanted: int | None, route: Route
    ) -> RDD[Any]:
        return self._regroup(
            label,
            self._choose(wanted, route),
            before=(PARTITION, partial(_tables.combine_first, create, fold)),
            after=partial(_tables.combined, None, merge, merge),
            in_place=partial(_tables.combined, create, fold, merge),
        )

    def combineByKey(
        self: Pairs[tuple[K, V]],
        createCombiner: Callable[[V], U],
        mergeValue: Callable[[U, V], U],
        mergeCombiners: Callable[[U, U], U],
        numPartitions: int | None = None,
        partitionFunc: Callable[[K], int] = portable_hash,
    ) -> RDD[tuple[K, U]]:
        functions = createCombiner, mergeValue, mergeCombiners
        return self._combine("combineByKey", *functions, numPartitions, partitionFunc)

    def reduceByKey(
        self: Pairs[tuple[K, V]],
        func: Callable[[V, V], V],
        numPartitions: int | None = None,
        partitionFunc: Callable[[K], int] = portable_hash,
    ) -> RDD[tuple[K, V]]:
        return self._combine("reduceByKey", None, func, func, numPartitions, partitionFunc)

    def aggregateByKey(
        self: Pairs[tuple[K, V]],
        zeroValue: U,
        seqFunc: Callable[[U, V], U],
        combFunc: Callable[[U, U], U],
        numPartitions: int | None = None,
        partitionFunc: Callable[[K], int] = portable_hash,
    ) -> RDD[tuple[K, U]]:
        """Each key starts from its own copy of `zeroValue`, in each partition that has it."""

        def create(value: V) -> U:
            return seqFunc(copy.deepcopy(zeroValue), value)

        return self._combine(
            "aggregateByKey", create, seqFunc, combFunc, numPartitions, partitionFunc
        )

    def foldByKey(
        self: Pairs[tuple[K, V]],
        zeroValue: V,
        func: Callable[[V, V], V],
        numPartitions: int | None = None,
        partitionFunc: Callable[[K], int] = portable_hash,
    ) -> RDD[tuple[K, V]]:
        return self.aggregateByKey(zeroValue, func, func, numPartitions, partitionFunc)

    def distinct(self, numPartitions: int | None = None) -> RDD[T_co]:
        return self.map(_as_key).reduceByKey(_first, numPartitions).keys()

    # ---- Grouping ----

    def groupByKey(
        self: Pairs[tuple[K, V]],
        numPartitions: int | None = None,
        partitionFunc: Callable[[K], int] = portable_hash,
    ) -> RDD[tuple[K, ResultIterable[V]]]:
        return self._regroup(
            "groupByKey",
            self._choose(numPartitions, partitionFunc),
            before=GROUP_FIRST,
            after=partial(_tables.grouped, True),
            in_place=partial(_tables.grouped, False),
        )

    def groupBy(
        self,
        f: Callable[[T_co], K],
        numPartitions: int | None = None,
        partitionFunc: Callable[[K], int] = portable_hash,
    ) -> RDD[tuple[K, ResultIterable[T_co]]]:
        keyed: RDD[Any] = self.keyBy(f)
        return keyed.groupByKey(numPartitions, partitionFunc)

    def _meeting_place(self, others: Sequence[Pairs[Any]], wanted: int | None) -> Partitioner:
        self._check_peers(others)
        # By default, as many partitions as their union would have.
        usual, shared = self.getNumPartitions(), self.partitioner
        for other in others:
            if shared is None or other.partitioner != shared:
                usual, shared = usual + other.getNumPartitions(), None
        return self._choose(wanted, portable_hash, usual)

    def _placed(self, partitioner: Partitioner, *steps: Step) -> Built:
        """Its records in those partitions. They take the steps only if they have to move."""
        if self.partitioner == partitioner:
            return self._blocks()
        return self._shuffle(partitioner, *steps)

    def _cogroup(
        self, label: str, others: Sequence[Pairs[Any]], wanted: int | None, emit: Any
    ) -> RDD[Any]:
        partitioner, sides = self._meeting_place(others, wanted), [self, *others]
        are_moved = tuple(side.partitioner != partitioner for side in sides)
        inputs = [side._placed(partitioner, FIRST_TWO, GROUP_FIRST) for side in sides]
        plan = Plan(inputs, partitioner.numPartitions, (_joins.read_cogrouped, are_moved, emit))
        return self._made(label, plan, others, partitioner)

    def _join(
        self, label: str, other: Pairs[Any], wanted: int | None, keeps_left: bool
    ) -> RDD[Any]:
        # With repeated keys, only a table brings each key's records out together, as in PySpark.
        if not self._has_each_key_once:
            return self._cogroup(label, [other], wanted, partial(_joins.join, keeps_left, False))
        partitioner = self._meeting_place([other], wanted)
        inputs = [self._placed(partitioner), other._placed(partitioner, FIRST_TWO, GROUP_FIRST)]
        reader = _joins.read_matched, other.partitioner != partitioner, keeps_left
        plan = Plan(inputs, partitioner.numPartitions, reader)
        return self._made(label, plan, [other], partitioner)

    def cogroup(
        self: Pairs[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[ResultIterable[V], ResultIterable[U]]]]:
        """For each key of either, the values that each has for it."""
        return self._cogroup("cogroup", [other], numPartitions, _joins.cogroup)

    def groupWith(
        self: Pairs[tuple[K, Any]], other: RDD[tuple[K, Any]], *others: RDD[tuple[K, Any]]
    ) -> RDD[tuple[K, tuple[ResultIterable[Any], ...]]]:
        return self._cogroup("groupWith", [other, *others], None, _joins.cogroup)

    def join(
        self: Pairs[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[V, U]]]:
        return self._join("join", other, numPartitions, keeps_left=False)

    def leftOuterJoin(
        self: Pairs[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[V, U | None]]]:
        return self._join("leftOuterJoin", other, numPartitions, keeps_left=True)

    def rightOuterJoin(
        self: Pairs[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[V | None, U]]]:
        emit = partial(_joins.join, False, True)
        return self._cogroup("rightOuterJoin", [other], numPartitions, emit)

    def fullOuterJoin(
        self: Pairs[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[V | None, U | None]]]:
        emit = partial(_joins.join, True, True)
        return self._cogroup("fullOuterJoin", [other], numPartitions, emit)

    def subtractByKey(
        self: Pairs[tuple[K, V]], other: RDD[tuple[K, Any]], numPartitions: int | None = None
    ) -> RDD[tuple[K, V]]:
        return self._cogroup("subtractByKey", [other], numPartitions, _joins.subtract)

    def subtract(self, other: RDD[Any], numPartitions: int | None = None) -> RDD[T_co]:
        """The records that the other lacks, each as often as it is here."""
        self._check_peers([other])
        return self.map(_as_key).subtractByKey(other.map(_as_key), numPartitions).keys()

    def intersection(self, other: RDD[Any]) -> RDD[T_co]:
        """The records that both have, each once."""
        self._check_peers([other])
        both = self.map(_as_key)._cogroup(
            "intersection", [other.map(_as_key)], None, _joins.intersect
        )
        both.partitioner = None
        return both

    # ---- Sorting ----

    def repartitionAndSortWithinPartitions(
        self: Pairs[tuple[K, V]],
        numPartitions: int | None = None,
        partitionFunc: Callable[[K], int] = portable_hash,
        ascending: bool = True,
        keyfunc: Callable[[K], Any] = identity,
    ) -> RDD[tuple[K, V]]:
        return self.partitionBy(numPartitions, partitionFunc)._sort_each(ascending, keyfunc)

    def _sort_each(self, ascending: bool, keyfunc: Callable[[Any], Any]) -> RDD[Any]:
        step = partial(_sorting.in_order, None if keyfunc is identity else keyfunc, not ascending)
        return self._then("sort", PARTITION, step, True)

    def sortByKey(
        self: Pairs[tuple[K, V]],
        ascending: bool = True,
        numPartitions: int | None = None,
        keyfunc: Callable[[K], Any] = identity,
    ) -> RDD[tuple[K, V]]:
        """A stable sort. For several partitions it runs a job now, to sample the keys."""
        ranges = self._choose(numPartitions, portable_hash).numPartitions
        if ranges <= 1:
            whole = self.coalesce(1) if self.getNumPartitions() > 1 else self
            return whole._sort_each(ascending, keyfunc)
        samples = _sample_keys(self, ranges, keyfunc)
        if not any(size for size, _ in samples):
            return cast("RDD[tuple[K, V]]", self)
        place = partial(bisect_left, _sorting.range_bounds(samples, ranges))

        def route(key: K) -> int:
            return place(keyfunc(key)) if ascending else ranges - 1 - place(keyfunc(key))

        placed = self.partitionBy(ranges, place if ascending and keyfunc is identity else route)
        return placed._sort_each(ascending, keyfunc)

    def sortBy(
        self,
        keyfunc: Callable[[T_co], Any],
        ascending: bool = True,
        numPartitions: int | None = None,
    ) -> RDD[T_co]:
        keyed: RDD[Any] = self.keyBy(keyfunc)
        return keyed.sortByKey(ascending, numPartitions).values()


def _sample_keys(rdd: Lineage[Any], ranges: int, keyfunc: Any) -> list[tuple[int, list[Any]]]:
    from stagecue._sampling import reservoir

    size = min(SAMPLES_PER_RANGE * ranges, MOST_SAMPLES) * 3 // max(rdd.getNumPartitions(), 1) + 1

    def sample(index: int, pairs: Iterator[Any]) -> list[Any]:
        count, keys = reservoir(size, index, map(itemgetter(0), pairs))
        return [(count, list(map(keyfunc, keys)))]

    return rdd._run(sample)
