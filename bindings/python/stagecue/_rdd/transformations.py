"""RDDs from RDDs, whatever the records."""

from __future__ import annotations

import operator
import shlex
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, count, pairwise
from typing import TYPE_CHECKING, Any, TypeVar

from stagecue import _native, _plans, _programs
from stagecue._plans import Built, Plan
from stagecue._programs import FILTER, FLAT_MAP, MAP, PARTITION
from stagecue._rdd.lineage import Lineage

if TYPE_CHECKING:
    from stagecue.rdd import RDD

T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")


def checked_partitions(number: int) -> int:
    if (number := operator.index(number)) < 1:
        raise ValueError(f"Number of partitions must be positive, not {number}")
    return number


def _ignoring_index(f: Callable[[Any], Any], index: int, records: Iterator[Any]) -> Any:
    return f(records)


class Transformations(Lineage[T_co]):
    def map(self, f: Callable[[T_co], U], preservesPartitioning: bool = False) -> RDD[U]:
        return self._then("map", MAP, f, preservesPartitioning)

    def flatMap(
        self, f: Callable[[T_co], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        return self._then("flatMap", FLAT_MAP, f, preservesPartitioning)

    def filter(self, f: Callable[[T_co], object]) -> RDD[T_co]:
        return self._then("filter", FILTER, f, True)

    def keyBy(self, f: Callable[[T_co], U]) -> RDD[tuple[U, T_co]]:
        return self._then("keyBy", MAP, lambda record: (f(record), record))

    def mapPartitions(
        self, f: Callable[[Iterator[T_co]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        step = partial(_ignoring_index, f)
        return self._then("mapPartitions", PARTITION, step, preservesPartitioning)

    def mapPartitionsWithIndex(
        self, f: Callable[[int, Iterator[T_co]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        return self._then("mapPartitionsWithIndex", PARTITION, f, preservesPartitioning)

    def mapPartitionsWithSplit(
        self, f: Callable[[int, Iterator[T_co]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        warnings.warn("use mapPartitionsWithIndex instead", FutureWarning, stacklevel=2)
        return self.mapPartitionsWithIndex(f, preservesPartitioning)

    def glom(self) -> RDD[list[T_co]]:
        """Each partition as one list."""
        return self._by_position("glom", lambda _, records: [list(records)], False)

    def pipe(
        self, command: str, env: dict[str, str] | None = None, checkCode: bool = False
    ) -> RDD[str]:
        """The lines that a command prints, given a partition's records as lines, with no shell."""
        from stagecue import _piping

        if not shlex.split(command):
            raise ValueError("pipe needs a command")
        return self._then("pipe", PARTITION, partial(_piping.through, command, env, checkCode))

    # ---- Several RDDs ----

    def union(self, other: RDD[U]) -> RDD[T_co | U]:
        """The records of both. Two that are partitioned alike stay so."""
        united = self._unite([other])
        if self._is_partitioned_like([other]):
            united.partitioner = self.partitioner
        return united

    def __add__(self, other: RDD[U]) -> RDD[T_co | U]:
        return self.union(other)

    def _is_partitioned_like(self, others: Sequence[Lineage[Any]]) -> bool:
        return self.partitioner is not None and all(
            o.partitioner == self.partitioner for o in others
        )

    def _unite(self, others: Sequence[Lineage[Any]]) -> RDD[Any]:
        self._check_peers(others)
        inputs = [rdd._blocks() for rdd in (self, *others)]
        if self._is_partitioned_like(others):
            plan = Plan(inputs, inputs[0].partitions, (_programs.read_all_inputs, len(inputs)))
        else:
            plan = _plans.reading(_plans.union(self.ctx._session, inputs))
        return self._made("union", plan, others)

    def zip(self, other: RDD[U]) -> RDD[tuple[T_co, U]]:
        """Pairs by position. The partitions of the two must match in number and in length."""
        self._check_peers([other])
        if (partitions := self.getNumPartitions()) != other.getNumPartitions():
            raise ValueError("Can only zip with RDD which has the same number of partitions")
        inputs = [self._blocks(), other._blocks()]
        plan = Plan(inputs, partitions, (_programs.read_zipped,), is_order_sensitive=True)
        return self._made("zip", plan, [other])

    def cartesian(self, other: RDD[U]) -> RDD[tuple[T_co, U]]:
        self._check_peers([other])
        rows, columns = self.getNumPartitions(), other.getNumPartitions()
        total, session = rows * columns, self.ctx._session
        along = _programs.write_copies, columns, range(columns)
        down = _programs.write_copies, 1, range(0, total, max(columns, 1))
        inputs = [
            _plans.shuffle(session, self._plan(), along, total),
            _plans.shuffle(session, other._plan(), down, total),
        ]
        return self._made("cartesian", Plan(inputs, total, (_programs.read_product,)), [other])

    # ---- Partitions and positions ----

    def coalesce(self, numPartitions: int, shuffle: bool = False) -> RDD[T_co]:
        """Fewer partitions, by joining neighbours; or with `shuffle` any number, of even sizes."""
        wanted = checked_partitions(numPartitions)
        if shuffle:
            plan = self._plan()._replace(is_order_sensitive=True)
            writer = _programs.write_dealt, wanted, plan.partitions
            built = _plans.shuffle(self.ctx._session, plan, writer, wanted)
        else:
            parent = self._blocks()
            built = Built(parent.handle.coalesce(wanted), parent, is_void=parent.partitions == 0)
        return self._made("coalesce", _plans.reading(built))

    def repartition(self, numPartitions: int) -> RDD[T_co]:
        return self.coalesce(numPartitions, shuffle=True)

    def _sizes(self) -> list[int]:
        return self._run(lambda _, records: [_native.count(records)])

    def zipWithIndex(self) -> RDD[tuple[T_co, int]]:
        """Each record with its place in the whole. With several partitions, this runs a job."""
        starts = (0, *accumulate(self._sizes() if self.getNumPartitions() > 1 else ()))
        return self._by_position(
            "zipWithIndex", lambda i, records: zip(records, count(starts[i]), strict=False), False
        )

    def zipWithUniqueId(self) -> RDD[tuple[T_co, int]]:
        """Of n partitions, partition k numbers its records k, k + n, k + 2n and so on."""
        n = self.getNumPartitions()
        return self._by_position(
            "zipWithUniqueId", lambda k, records: zip(records, count(k, n), strict=False), False
        )

    # ---- Samples ----

    def sample(self, withReplacement: bool, fraction: float, seed: int | None = None) -> RDD[T_co]:
        """Each record with that probability or, with replacement, that many times on average."""
        from stagecue import _sampling

        if not fraction >= 0:
            raise ValueError("Fraction must be nonnegative.")
        step = partial(_sampling.sample, withReplacement, fraction, _sampling.choose_seed(seed))
        return self._by_position("sample", step, True)

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> list[RDD[T_co]]:
        """Disjoint RDDs that together have every record."""
        from stagecue import _sampling

        if not all(weight >= 0 for weight in weights):
            raise ValueError("Weights must be nonnegative")
        sums = [0, *accumulate(weights)]
        if not sums[-1] > 0:
            raise ValueError("Sum of weights must be positive")
        seed = _sampling.choose_seed(seed)
        shares = pairwise(float(each / sums[-1]) for each in sums)
        steps = (partial(_sampling.share, low, high, seed) for low, high in shares)
        return [self._by_position("randomSplit", step, True) for step in steps]
