from __future__ import annotations

import copy
import math
import sys
from collections.abc import Iterable
from typing import Any


def _extreme(numpy_name: str, plain: Any, held: Any, value: Any) -> Any:
    if hasattr(held, "ndim") or hasattr(value, "ndim"):
        return getattr(sys.modules["numpy"], numpy_name)(held, value)
    return held if held != held else float(plain(value, held))  # NaN stays, once met.


def _root(value: Any) -> Any:
    return math.sqrt(value) if isinstance(value, float) else value**0.5


class StatCounter:
    """The count, mean, variance and extremes of numbers or NumPy arrays, by Welford's method."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        self.n = 0
        self.mu: Any = 0.0
        self.m2: Any = 0.0
        self.maxValue: Any = -math.inf
        self.minValue: Any = math.inf
        for value in () if values is None else values:
            self.merge(value)

    def merge(self, value: Any) -> StatCounter:
        before = value - self.mu
        self.n += 1
        self.mu = self.mu + before / self.n
        self.m2 = self.m2 + before * (value - self.mu)
        self._widen(value, value)
        return self

    def _widen(self, low: Any, high: Any) -> None:
        self.minValue = _extreme("minimum", min, self.minValue, low)
        self.maxValue = _extreme("maximum", max, self.maxValue, high)

    def mergeStats(self, other: StatCounter) -> StatCounter:
        if not isinstance(other, StatCounter):
            raise TypeError(f"only a StatCounter can be merged in, not {type(other).__name__}")
        if other.n > 0:
            gap, total = other.mu - self.mu, self.n + other.n
            self.m2 = self.m2 + other.m2 + (gap * gap * self.n * other.n / total if self.n else 0)
            self.mu = (self.mu * self.n + other.mu * other.n) / total if self.n else other.mu
            self.n = total
            self._widen(other.minValue, other.maxValue)
        return self

    def copy(self) -> StatCounter:
        return copy.deepcopy(self)

    def count(self) -> int:
        return self.n

    def mean(self) -> Any:
        return self.mu

    def sum(self) -> Any:
        return self.n * self.mu

    def min(self) -> Any:
        return self.minValue

    def max(self) -> Any:
        return self.maxValue

    def variance(self) -> Any:
        return self.m2 / self.n if self.n > 0 else math.nan

    def sampleVariance(self) -> Any:
        return self.m2 / (self.n - 1) if self.n > 1 else math.nan

    def stdev(self) -> Any:
        return _root(self.variance())

    def sampleStdev(self) -> Any:
        return _root(self.sampleVariance())

    def asDict(self, sample: bool = False) -> dict[str, Any]:
        """As in PySpark, the spread is the sample's, and with `sample` the population's."""
        variance = self.variance() if sample else self.sampleVariance()
        return {
            "count": self.n,
            "mean": self.mu,
            "sum": self.sum(),
            "min": self.minValue,
            "max": self.maxValue,
            "stdev": _root(variance),
            "variance": variance,
        }

    def __repr__(self) -> str:
        return (
            f"(count: {self.n}, mean: {self.mu}, stdev: {self.stdev()}, "
            f"max: {self.maxValue}, min: {self.minValue})"
        )
