from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class ResultIterable(Generic[T]):
    """The values of one key. It can be read again and again, from disk if there are very many."""

    __slots__ = ("data",)

    def __init__(self, data: Any) -> None:
        self.data = data

    def __iter__(self) -> Iterator[T]:
        values: Iterator[T] = iter(self.data)
        return values

    def __len__(self) -> int:
        return len(self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return ResultIterable, (self.data,)

    def __repr__(self) -> str:
        shown = self.data if isinstance(self.data, list) else f"<{len(self)} values>"
        return f"ResultIterable({shown})"
