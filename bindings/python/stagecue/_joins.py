"""Operators on the records of several RDDs that have the same key."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from stagecue._native import Task
from stagecue._programs import records_of
from stagecue._spill import Meter, Spool
from stagecue._tables import Table, grouping, groups
from stagecue.resultiterable import ResultIterable


def read_cogrouped(
    task: Task, index: int, are_grouped: Sequence[bool], emit: Callable[..., Iterable[Any]]
) -> Iterator[Any]:
    inputs = [(is_grouped, records_of(task, side)) for side, is_grouped in enumerate(are_grouped)]
    return chain.from_iterable(emit(*tables) for tables in groups(inputs))


def read_matched(task: Task, index: int, is_grouped: bool, keeps_left: bool) -> Iterator[Any]:
    """A join whose left side has each key once, and so needs no table if the right side fits."""
    left, right = records_of(task, 0), records_of(task, 1)
    table, absorb = grouping(is_grouped, right)
    if Meter().fill(absorb):
        return _matches(keeps_left, left, table)
    spool = Spool()
    held = table.items() if is_grouped else ((k, v) for k, vs in table.items() for v in vs)
    inputs = (False, left), (is_grouped, chain(spool.read(spool.write(held)), right))
    return chain.from_iterable(join(keeps_left, False, *tables) for tables in groups(inputs))


def _matches(keeps_left: bool, pairs: Iterator[Any], right: Table) -> Iterator[Any]:
    unmatched = (None,) if keeps_left else ()
    for key, value in pairs:
        for other in right.get(key, unmatched):
            yield key, (value, other)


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
