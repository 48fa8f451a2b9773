"""Sorting a partition within the memory budget, and choosing the ranges of a total order."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter
from typing import Any

from stagecue._native import Drain, sort_numbers
from stagecue._programs import extend
from stagecue._spill import Extents, Meter, Spool

MOST_RUNS_MERGED = 64


def in_order(
    keyfunc: Callable[[Any], Any] | None, descending: bool, index: int, pairs: Iterator[Any]
) -> Iterator[Any]:
    key = itemgetter(0) if keyfunc is None else lambda pair: keyfunc(pair[0])
    spool: Spool | None = None
    runs: list[Extents] = []
    while True:
        held: list[Any] = []
        is_last = Meter().fill(partial(extend, held, pairs))
        if keyfunc is not None or not sort_numbers(held, descending):
            held.sort(key=key, reverse=descending)
        if is_last:
            break
        spool = spool or Spool()
        runs.append(spool.write(held))
    if spool is None:
        return Drain(held)
    merge = partial(heapq.merge, key=key, reverse=descending)
    while len(runs) > MOST_RUNS_MERGED:
        batches = [runs[at : at + MOST_RUNS_MERGED] for at in range(0, len(runs), MOST_RUNS_MERGED)]
        runs = [spool.write(merge(*map(spool.read, batch))) for batch in batches]
    return iter(merge(*map(spool.read, runs), held))


def range_bounds(samples: list[tuple[int, list[Any]]], ranges: int) -> list[Any]:
    """The last key of each range but the last, given each partition's size and sample of keys."""
    weighed = [(key, size / len(keys)) for size, keys in samples for key in keys]
    weighed.sort(key=itemgetter(0))
    step = sum(size for size, _ in samples) / ranges
    bounds: list[Any] = []
    passed = 0.0
    for key, weight in weighed:
        passed += weight
        while passed >= step * (len(bounds) + 1) and len(bounds) < ranges - 1:
            bounds.append(key)
    return bounds
