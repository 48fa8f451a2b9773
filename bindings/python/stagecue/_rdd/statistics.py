"""Actions on RDDs of numbers, and estimates."""

from __future__ import annotations

import builtins
import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any, TypeVar

from stagecue._rdd.actions import Actions
from stagecue.statcounter import StatCounter

T_co = TypeVar("T_co", covariant=True)


class BoundedFloat(float):
    """An estimate with its interval."""

    confidence: float
    low: float
    high: float

    def __new__(cls, mean: float, confidence: float, low: float, high: float) -> BoundedFloat:
        self = super().__new__(cls, mean)
        self.confidence, self.low, self.high = confidence, low, high
        return self

    def __getnewargs__(self) -> tuple[Any, ...]:
        return float(self), self.confidence, self.low, self.high


def _exactly(value: float) -> BoundedFloat:
    return BoundedFloat(value, 1.0, float(value), float(value))


def _is_present(value: Any) -> bool:
    return value is not None and value == value


def _even_edges(low: Any, high: Any, count: int) -> list[Any]:
    if low == high or count == 1:
        return [low, high]
    try:
        width = (high - low) / count
    except TypeError:
        raise TypeError("Can not generate buckets with non-number in RDD") from None
    if math.isinf(width):
        raise ValueError("Can not generate buckets with infinite value")
    if int(width) * count == high - low:
        width = int(width)
    return [*(low + width * index for index in range(count)), high]


def _checked_edges(buckets: Any) -> Sequence[Any]:
    if not isinstance(buckets, list | tuple):
        raise TypeError("buckets should be a list, a tuple or an int")
    if len(buckets) < 2:
        raise ValueError("buckets should have more than one value")
    if not all(map(_is_present, buckets)):
        raise ValueError("buckets can have no None or NaN")
    if any(low >= high for low, high in pairwise(buckets)):
        raise ValueError("buckets should be sorted, with no value twice")
    return buckets


class Statistics(Actions[T_co]):
    def sum(self) -> Any:
        return builtins.sum(self._run(lambda _, numbers: [builtins.sum(numbers)]))

    def stats(self) -> StatCounter:
        counters = self._run(lambda _, numbers: [StatCounter(numbers)])
        return reduce(StatCounter.mergeStats, counters, StatCounter())

    def mean(self) -> Any:
        return self.stats().mean()

    def variance(self) -> Any:
        return self.stats().variance()

    def stdev(self) -> Any:
        return self.stats().stdev()

    def sampleVariance(self) -> Any:
        return self.stats().sampleVariance()

    def sampleStdev(self) -> Any:
        return self.stats().sampleStdev()

    def histogram(self, buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
        """The edges, and the counts between them; a number asks for that many of equal width.

        A bucket includes its lower edge, and the last its upper one too. None and NaN are left out.
        """
        present: Actions[Any] = self.filter(_is_present)
        if not isinstance(buckets, int):
            edges = _checked_edges(buckets)
        elif buckets < 1:
            raise ValueError("number of buckets must be >= 1")
        else:
            spans = present.map(lambda value: (value, value))
            low, high = spans.reduce(lambda a, b: (min(a[0], b[0]), max(a[1], b[1])))
            edges = _even_edges(low, high, buckets)
        count = len(edges) - 1

        def tally(index: int, values: Iterator[Any]) -> list[list[int]]:
            counts = [0] * count
            for value in values:
                if edges[0] <= value <= edges[-1]:
                    counts[bisect_right(edges, value, 0, count) - 1] += 1
            return [counts]

        return edges, [
            builtins.sum(each) for each in zip([0] * count, *present._run(tally), strict=True)
        ]

    def countApprox(self, timeout: int, confidence: float = 0.95) -> int:
        """The exact count: the job is always run to its end."""
        return self.count()

    def sumApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        """The exact sum: the job is always run to its end."""
        return _exactly(self.sum())

    def meanApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        """The exact mean: the job is always run to its end."""
        return _exactly(self.mean())

    def countApproxDistinct(self, relativeSD: float = 0.05) -> int:
        """A HyperLogLog estimate, with about that relative standard deviation."""
        from stagecue._sampling import estimate, merge_sketches, sketch

        if relativeSD < 0.000017:
            raise ValueError("relativeSD should be greater than 0.000017")
        bits = max(math.ceil(2 * math.log2(1.054 / relativeSD)), 7)
        sketches = self._run(lambda _, records: [sketch(bits, records)])
        return estimate(bits, reduce(merge_sketches, sketches, {}))
