"""Combining, grouping and joining by key, within the memory budget.

Tables that outgrow it are spilled into buckets by hash, and each bucket is then merged by itself.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

from stagecue import _native, _running
from stagecue._native import Task
from stagecue._programs import records_of
from stagecue._spill import Extents, Meter, Spool
from stagecue.resultiterable import ResultIterable

Table: TypeAlias = dict[Any, Any]
Absorb: TypeAlias = Callable[[Table, Iterator[Any], int], int]
Feed: TypeAlias = tuple[Absorb, Iterator[Any]]

BUCKETS = 32
DEEPEST = 4
ENTRIES_PER_WRITE = 1 << 14
LONG_RUN = 256
MAP_SIDE_GROUPING_BYTES = 32 << 20

_concatenate: Absorb = partial(_native.combine, None, operator.iadd)


# Before a shuffle, a full table is simply passed on, as the reducer merges anyway.


def combine_first(create: Any, fold: Any, index: int, pairs: Iterator[Any]) -> Iterator[Any]:
    def tables() -> Iterator[Iterable[Any]]:
        combiner, is_last = _native.Combiner(create, fold), False
        while not is_last:
            is_last = Meter().fill(partial(combiner.absorb, pairs))
            yield _native.Drain(combiner.take_all())

    return chain.from_iterable(tables())


def group_first(index: int, pairs: Iterator[Any]) -> Iterator[Any]:
    budget_bytes = min(_running.memory_bytes, MAP_SIDE_GROUPING_BYTES)

    def tables() -> Iterator[Iterable[Any]]:
        table: Table = {}
        is_last = False
        while not is_last:
            is_last = Meter(budget_bytes).fill(partial(_native.group, table, pairs))
            yield table.items()
            table.clear()

    return chain.from_iterable(tables())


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

    def feeds(self, merge: Absorb) -> list[tuple[int, list[Feed]]]:
        return [
            (self._depth + 1, [(merge, self._spool.read(side)) for side in bucket])
            for bucket in self._extents
            if any(bucket)
        ]


def _tables(
    feeds: list[Feed], merge: Absorb, entries_of: Callable[[Table, Spool], Iterator[Any]]
) -> Iterator[tuple[list[Table], Spool | None]]:
    """Give a table for each feed, once or for each bucket; a key is in just one of the lists.

    `entries_of` says what is spilled of a table that was fed directly, and `merge` joins those.
    """
    spool: Spool | None = None
    pending = [(0, feeds)]
    while pending:
        depth, feeds = pending.pop()
        tables: list[Table] = [{} for _ in feeds]
        buckets, meter = None, Meter()
        for side, (absorb, records) in enumerate(feeds):
            while True:
                has_ended = meter.fill(partial(absorb, tables[side], records))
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
                    buckets.take(each, iter(table.items()) if depth else entries_of(table, spool))
                    table.clear()
                meter = Meter()
                if has_ended:
                    break
        if buckets is None:
            yield tables, spool
        else:
            pending += buckets.feeds(merge)


def combined(absorb: Absorb, merge: Absorb, index: int, pairs: Iterator[Any]) -> Iterator[Any]:
    parts = _tables([(absorb, pairs)], merge, lambda table, _: iter(table.items()))
    return chain.from_iterable(tables[0].items() for tables, _ in parts)


# ---- Groups. Once spilled, a key's values are a list of runs, and the long runs stay on disk. ----


def _as_runs(table: Table, spool: Spool) -> Iterator[Any]:
    long_run = min(LONG_RUN, sum(map(len, table.values())) // BUCKETS + 1)
    for key, values in table.items():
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


def _groups(inputs: Iterable[tuple[bool, Iterator[Any]]]) -> Iterator[list[Table]]:
    feeds: list[Feed] = [
        (_concatenate if is_grouped else _native.group, records) for is_grouped, records in inputs
    ]
    for tables, spool in _tables(feeds, _concatenate, _as_runs):
        if spool is not None:
            tables = [{key: _Runs(spool, runs) for key, runs in t.items()} for t in tables]
        yield tables


def grouped(is_grouped: bool, index: int, records: Iterator[Any]) -> Iterator[Any]:
    return chain.from_iterable(
        zip(table, map(ResultIterable, table.values()), strict=True)
        for (table,) in _groups([(is_grouped, records)])
    )


def read_cogrouped(
    task: Task, index: int, are_grouped: Sequence[bool], emit: Callable[..., Iterable[Any]]
) -> Iterator[Any]:
    inputs = [(is_grouped, records_of(task, side)) for side, is_grouped in enumerate(are_grouped)]
    return chain.from_iterable(emit(*tables) for tables in _groups(inputs))


def cogroup(*tables: Table) -> Iterator[Any]:
    for key in dict.fromkeys(chain(*tables)):
        yield key, tuple([ResultIterable(table.get(key, [])) for table in tables])


def join(keeps_left: bool, keeps_right: bool, left: Table, right: Table) -> Iterator[Any]:
    unmatched = (None,) if keeps_left else ()
    for key, values in left.items():
        if others := right.get(key, unmatched):
            for value in values:
                for other in others:
                    yield key, (value, other)
    if keeps_right:
        for key, others in right.items():
            if key not in left:
                for other in others:
                    yield key, (None, other)


def subtract(left: Table, right: Table) -> Iterator[Any]:
    return ((key, value) for key, values in left.items() if key not in right for value in values)


def intersect(left: Table, right: Table) -> Iterator[Any]:
    return filter(right.__contains__, left)
