"""Combining and grouping by key, within the memory budget.

Tables that outgrow it are spilled into buckets by hash, and each bucket is then merged by itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

from stagecue import _native, _running
from stagecue._spill import Extents, Meter, Spool
from stagecue.resultiterable import ResultIterable

Table: TypeAlias = dict[Any, Any]
Absorb: TypeAlias = Callable[[int], int]
Opener: TypeAlias = Callable[[Iterator[Any]], tuple[Any, Absorb]]
"""Makes an empty table for these records, and the function that takes some of them in."""
Feed: TypeAlias = tuple[Opener, Iterator[Any]]

BUCKETS = 32
DEEPEST = 4
ENTRIES_PER_WRITE = 1 << 14
LONG_RUN = 256
MAP_SIDE_GROUPING_BYTES = 32 << 20


def _combining(create: Any, fold: Any, pairs: Iterator[Any]) -> tuple[_native.Combiner, Absorb]:
    table = _native.Combiner(create, fold)
    return table, partial(table.absorb, pairs)


def grouping(is_grouped: bool, records: Iterator[Any]) -> tuple[Table, Absorb]:
    table: Table = {}
    return table, partial(_native.group, is_grouped, table, records)


def _emptying(table: Table | _native.Combiner) -> Iterator[Any]:
    if not isinstance(table, dict):
        return table

    def entries_once() -> Iterator[Iterable[Any]]:
        yield table.items()
        table.clear()

    return chain.from_iterable(entries_once())


# Before a shuffle, a full table is simply passed on, as the reducer merges anyway.


def _passed_on(table: Any, absorb: Absorb, budget_bytes: int) -> Iterator[Iterator[Any]]:
    is_last = False
    while not is_last:
        is_last = Meter(budget_bytes).fill(absorb)
        yield _emptying(table)


def combine_first(create: Any, fold: Any, index: int, pairs: Iterator[Any]) -> Iterator[Any]:
    return chain.from_iterable(_passed_on(*_combining(create, fold, pairs), _running.memory_bytes))


def group_first(index: int, pairs: Iterator[Any]) -> Iterator[Any]:
    budget_bytes = min(_running.memory_bytes, MAP_SIDE_GROUPING_BYTES)
    return chain.from_iterable(_passed_on(*grouping(False, pairs), budget_bytes))


class _Buckets:
    def __init__(self, spool: Spool, depth: int, sides: int) -> None:
        self._spool = spool
        self._depth = depth
        self._extents: list[list[Extents]] = [[[] for _ in range(sides)] for _ in range(BUCKETS)]

    def take(self, side: int, entries: Iterator[Any]) -> None:
        depth, count = self._depth, ENTRIES_PER_WRITE
        while count == ENTRIES_PER_WRITE:
            lists: tuple[list[Any], ...] = tuple([] for _ in range(BUCKETS))
            count = _native.deal(lambda key: hash((depth, key)) >> 8, lists, entries, count)
            for extents, held in zip(self._extents, lists, strict=True):
                if held:
                    extents[side] += self._spool.write(held)

    def feeds(self, merge: Opener) -> list[tuple[int, list[Feed]]]:
        return [
            (self._depth + 1, [(merge, self._spool.read(side)) for side in bucket])
            for bucket in self._extents
            if any(bucket)
        ]


def _tables(
    feeds: list[Feed], merge: Opener, entries_of: Callable[[Any, Spool], Iterator[Any]]
) -> Iterator[tuple[Sequence[Any], Spool | None]]:
    """Give a table for each feed, once or for each bucket; a key is in just one of the lists.

    `entries_of` empties a directly fed table into what is spilled, and `merge` joins those.
    """
    spool: Spool | None = None
    pending = [(0, feeds)]
    while pending:
        depth, feeds = pending.pop()
        tables, absorbers = zip(*[opener(records) for opener, records in feeds], strict=True)
        buckets, meter = None, Meter()
        for side, absorb in enumerate(absorbers):
            while True:
                has_ended = meter.fill(absorb)
                if has_ended and (buckets is None or side < len(feeds) - 1):
                    break
                if (
                    buckets is None
                    and depth > 0
                    and (depth == DEEPEST or max(map(len, tables)) < 2)
                ):
                    meter = Meter()  # Splitting cannot help.
                    continue
                spool = spool or Spool()
                buckets = buckets or _Buckets(spool, depth, len(feeds))
                for each, table in enumerate(tables):
                    buckets.take(each, _emptying(table) if depth else entries_of(table, spool))
                meter = Meter()
                if has_ended:
                    break
        if buckets is None:
            yield tables, spool
        else:
            pending += buckets.feeds(merge)


def combined(create: Any, fold: Any, merge: Any, index: int, pairs: Iterator[Any]) -> Iterator[Any]:
    feeds: list[Feed] = [(partial(_combining, create, fold), pairs)]
    parts = _tables(feeds, partial(_combining, None, merge), lambda table, _: _emptying(table))
    return chain.from_iterable(table for (table,), _ in parts)


# ---- Groups. Once spilled, a key's values are a list of runs, and the long runs stay on disk. ----


def _as_runs(table: Table, spool: Spool) -> Iterator[Any]:
    long_run = min(LONG_RUN, sum(map(len, table.values())) // BUCKETS + 1)
    for key, values in _emptying(table):
        yield key, [values if len(values) < long_run else (len(values), spool.write(values))]


class _Runs:
    def __init__(self, spool: Spool, runs: list[Any]) -> None:
        self._spool = spool
        self._runs = runs

    def __len__(self) -> int:
        return sum(len(run) if isinstance(run, list) else run[0] for run in self._runs)

    def __iter__(self) -> Iterator[Any]:
        read = self._spool.read
        return chain.from_iterable(r if isinstance(r, list) else read(r[1]) for r in self._runs)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)


def groups(inputs: Iterable[tuple[bool, Iterator[Any]]]) -> Iterator[Sequence[Table]]:
    feeds: list[Feed] = [(partial(grouping, is_grouped), each) for is_grouped, each in inputs]
    for tables, spool in _tables(feeds, partial(grouping, True), _as_runs):
        if spool is not None:
            tables = [{key: _Runs(spool, runs) for key, runs in t.items()} for t in tables]
        yield tables


def grouped(is_grouped: bool, index: int, records: Iterator[Any]) -> Iterator[Any]:
    return chain.from_iterable(
        zip(table, map(ResultIterable, table.values()), strict=True)
        for (table,) in groups([(is_grouped, records)])
    )
