"""What runs jobs, and gives their results to the driver or saves them."""

from __future__ import annotations

import builtins
import copy
import heapq
import math
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

from stagecue import _formats, _native
from stagecue._paths import Path, local_path
from stagecue._rdd.pairs import Pairs

if TYPE_CHECKING:
    from stagecue._native import Job

T_co = TypeVar("T_co", covariant=True)
K = TypeVar("K")
V = TypeVar("V")
U = TypeVar("U")

TAKE_GROWTH = 4


def _reduce_each(f: Callable[[Any, Any], Any], index: int, records: Iterator[Any]) -> list[Any]:
    return [reduce(f, records, first) for first in islice(records, 1)]


def _fold_each(zero: Any, f: Any, index: int, records: Iterator[Any]) -> list[Any]:
    return [reduce(f, records, zero)]


def _merge_pairs(func: Callable[[Any, Any], Any], pairs: Iterable[Any]) -> dict[Any, Any]:
    table = _native.Combiner(None, func)
    table.absorb(iter(pairs), sys.maxsize)
    return dict(table)


class Actions(Pairs[T_co]):
    def collect(self) -> list[T_co]:
        return self._run()

    def collectAsMap(self: Actions[tuple[K, V]]) -> dict[K, V]:
        return dict(self.collect())

    def collectWithJobGroup(
        self, groupId: str, description: str, interruptOnCancel: bool = False
    ) -> list[T_co]:
        self.ctx.setJobGroup(groupId, description, interruptOnCancel)
        return self.collect()

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[T_co]:
        """The records in order, by a job for each partition as it is reached, or just before."""
        session = self.ctx._session
        with self._action() as built:
            ahead: Job | None = None
            for index in range(built.partitions):
                job = ahead or session.start(built, [index], streamed=True)
                session.finish(job)
                is_prefetching = prefetchPartitions and index + 1 < built.partitions
                ahead = session.start(built, [index + 1], streamed=True) if is_prefetching else None
                yield from chain.from_iterable(session.results(job))

    def foreach(self, f: Callable[[T_co], object]) -> None:
        self.map(f).count()

    def foreachPartition(self, f: Callable[[Iterator[T_co]], object]) -> None:
        """If `f` is a generator, it is run to its end."""

        def run(index: int, records: Iterator[T_co]) -> list[None]:
            if isinstance(returned := f(records), Iterator):
                _native.count(returned)
            return []

        self._run(run)

    # ---- Some of the records ----

    def take(self, num: int) -> list[T_co]:
        """The first records. It computes one partition, and then more only as they are needed."""
        taken: list[T_co] = []
        scanned, total = 0, self.getNumPartitions()
        while len(taken) < num and scanned < total:
            batch = max(TAKE_GROWTH * scanned, 1)
            if taken:  # Half as many again as the rate so far suggests.
                batch = min(batch, math.ceil(1.5 * (num - len(taken)) * scanned / len(taken)))
            partitions = list(range(scanned, min(scanned + batch, total)))
            left = min(num - len(taken), sys.maxsize)
            taken += self._run(partial(_head, left), partitions)
            scanned += batch
        return taken[:num]

    def first(self) -> T_co:
        for record in self.take(1):
            return record
        raise ValueError("RDD is empty")

    def isEmpty(self) -> bool:
        return not self.map(lambda _: None).take(1)

    def top(self, num: int, key: Callable[[T_co], Any] | None = None) -> list[T_co]:
        """The largest, in descending order."""
        return self._best(heapq.nlargest, num, key)

    def takeOrdered(self, num: int, key: Callable[[T_co], Any] | None = None) -> list[T_co]:
        """The smallest, in ascending order."""
        if num < 0:
            raise ValueError("top N cannot be negative.")
        return self._best(heapq.nsmallest, num, key)

    def _best(self, choose: Callable[..., list[Any]], num: int, key: Any) -> list[Any]:
        return choose(num, self._run(lambda _, records: choose(num, records, key)), key)

    def takeSample(self, withReplacement: bool, num: int, seed: int | None = None) -> list[T_co]:
        """That many records in random order; without replacement, at most all."""
        from stagecue import _sampling

        if num < 0:
            raise ValueError("Sample size cannot be negative.")
        sizes = self._sizes() if num > 0 else []
        places = _sampling.positions(withReplacement, num, sizes, _sampling.choose_seed(seed))
        wanted = set(places)

        def pick(index: int, records: Iterator[T_co]) -> Iterator[Any]:
            return (((index, at), r) for at, r in enumerate(records) if (index, at) in wanted)

        found = dict(self._run(pick, sorted({index for index, _ in places})))
        # An RDD that differs from run to run may have shrunk.
        return [found[place] for place in places if place in found]

    def lookup(self: Actions[tuple[K, V]], key: K) -> list[V]:
        """The values of a key. If the RDD is partitioned by key, one partition is computed."""
        partitions = None
        if (partitioner := self.partitioner) is not None and partitioner.numPartitions > 0:
            # Only a worker hashes strings as workers do.
            partitions = self.ctx.range(1, numSlices=1)._run(lambda *_: [partitioner(key)])
        return self._run(lambda _, pairs: (p[1] for p in pairs if p[0] == key), partitions)

    # ---- Folding ----

    def count(self) -> int:
        return builtins.sum(self._sizes())

    def countByValue(self) -> dict[T_co, int]:
        counts: dict[T_co, int] = defaultdict(int)
        for value, number in self._run(lambda _, records: Counter(records).items()):
            counts[value] += number
        return counts

    def countByKey(self: Actions[tuple[K, V]]) -> dict[K, int]:
        return self.keys().countByValue()

    def reduceByKeyLocally(self: Actions[tuple[K, V]], func: Callable[[V, V], V]) -> dict[K, V]:
        return _merge_pairs(func, self._run(lambda _, pairs: _merge_pairs(func, pairs).items()))

    def reduce(self: Actions[U], f: Callable[[U, U], U]) -> U:
        if totals := self._run(partial(_reduce_each, f)):
            return reduce(f, totals)  # type: ignore[no-any-return]
        raise ValueError("Can not reduce() empty RDD")

    def fold(self: Actions[U], zeroValue: U, op: Callable[[U, U], U]) -> U:
        """`zeroValue` starts each partition, and then their totals."""
        return self.aggregate(zeroValue, op, op)

    def aggregate(
        self, zeroValue: U, seqOp: Callable[[U, T_co], U], combOp: Callable[[U, U], U]
    ) -> U:
        totals = self._run(partial(_fold_each, zeroValue, seqOp))
        return reduce(combOp, totals, copy.deepcopy(zeroValue))

    def treeReduce(self: Actions[U], f: Callable[[U, U], U], depth: int = 2) -> U:
        """Like reduce, but partitions' totals meet in up to `depth` rounds."""
        return self.mapPartitionsWithIndex(partial(_reduce_each, f))._reduce_in_rounds(f, depth)  # type: ignore[no-any-return]

    def treeAggregate(
        self,
        zeroValue: U,
        seqOp: Callable[[U, T_co], U],
        combOp: Callable[[U, U], U],
        depth: int = 2,
    ) -> U:
        if self.getNumPartitions() == 0 and depth >= 1:
            return zeroValue
        totals = self.mapPartitionsWithIndex(partial(_fold_each, zeroValue, seqOp))
        return totals._reduce_in_rounds(combOp, depth)  # type: ignore[no-any-return]

    def _reduce_in_rounds(self, f: Callable[[Any, Any], Any], depth: int) -> Any:
        if depth < 1:
            raise ValueError(f"Depth cannot be smaller than 1 but got {depth}.")
        totals: Actions[Any] = self
        count = self.getNumPartitions()
        fan_in = max(math.ceil(count ** (1 / depth)), 2)
        while count > fan_in + count / fan_in:
            count = math.ceil(count / fan_in)
            keyed = totals.mapPartitionsWithIndex(lambda i, held: [(i // fan_in, t) for t in held])
            totals = keyed.reduceByKey(f, count).values()
        return totals.reduce(f)

    def max(self: Actions[U], key: Callable[[U], Any] | None = None) -> U:
        return self._extreme(builtins.max, key)  # type: ignore[no-any-return]

    def min(self: Actions[U], key: Callable[[U], Any] | None = None) -> U:
        return self._extreme(builtins.min, key)  # type: ignore[no-any-return]

    def _extreme(self, choose: Callable[..., Any], key: Any) -> Any:
        def of_each(index: int, records: Iterator[Any]) -> list[Any]:
            return [choose(chain([first], records), key=key) for first in islice(records, 1)]

        if found := self._run(of_each):
            return choose(found, key=key)
        raise ValueError("Can not reduce() empty RDD")

    # ---- Saving. The folder must not exist; it appears whole or not at all. ----

    def saveAsTextFile(self, path: Path, compressionCodecClass: str | None = None) -> None:
        """A file for each partition, with `str(record)` on each line."""
        suffix = _formats.suffix_for(compressionCodecClass)
        self._save((_formats.write_text, suffix), local_path(path), suffix)

    def saveAsPickleFile(self, path: Path, batchSize: int = 10) -> None:
        """For SparkContext.pickleFile. Batches are sized by bytes, whatever `batchSize` says."""
        self._save((_formats.write_pickles,), local_path(path))


def _head(count: int, index: int, records: Iterator[Any]) -> Iterator[Any]:
    return islice(records, count)
