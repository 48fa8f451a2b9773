from __future__ import annotations

import copy
from typing import Any, Generic, TypeVar

from stagecue import _running

T = TypeVar("T")


class AccumulatorParam(Generic[T]):
    """Subclass this to accumulate values of any type."""

    def zero(self, value: T) -> T:
        """The value, shaped like this one, that adds nothing."""
        raise NotImplementedError

    def addInPlace(self, value1: T, value2: T) -> T:
        """The sum. It may be made by changing `value1`."""
        raise NotImplementedError


class AddingAccumulatorParam(AccumulatorParam[Any]):
    def __init__(self, zero_value: Any) -> None:
        self.zero_value = zero_value

    def zero(self, value: Any) -> Any:
        return self.zero_value

    def addInPlace(self, value1: Any, value2: Any) -> Any:
        value1 += value2
        return value1


class Accumulator(Generic[T]):
    """A total that tasks add to and the driver reads. A retried task counts once."""

    def __init__(self, aid: int, value: T, accum_param: AccumulatorParam[T]) -> None:
        self.aid = aid
        self.accum_param = accum_param
        self._value = value  # in a task, the zero

    @property
    def value(self) -> T:
        _check_on_driver("read")
        return self._value

    @value.setter
    def value(self, value: T) -> None:
        _check_on_driver("set")
        self._value = value

    def add(self, term: T) -> None:
        if _running.task is None:
            self._value = self.accum_param.addInPlace(self._value, term)
            return
        updates = _running.updates
        total = updates[self.aid] if self.aid in updates else copy.deepcopy(self._value)
        updates[self.aid] = self.accum_param.addInPlace(total, term)

    def __iadd__(self, term: T) -> Accumulator[T]:
        self.add(term)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        from stagecue._closures import capture

        capture(self)
        return Accumulator, (self.aid, self.accum_param.zero(self._value), self.accum_param)

    def __str__(self) -> str:
        return str(self._value)

    def __repr__(self) -> str:
        return f"Accumulator<id={self.aid}, value={self._value}>"


def _check_on_driver(verb: str) -> None:
    if _running.task is not None:
        raise RuntimeError(f"an accumulator's value cannot be {verb} in a task, only added to")
