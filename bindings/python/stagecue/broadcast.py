from __future__ import annotations

import pickle
from typing import IO, TYPE_CHECKING, Any, Generic, TypeVar

from stagecue import _running
from stagecue._pickling import decode, dumps, encode

if TYPE_CHECKING:
    from stagecue._session import Shared
    from stagecue.context import SparkContext

T = TypeVar("T")


class Broadcast(Generic[T]):
    """A value that each worker unpickles once. It is freed with the last object that uses it."""

    _value: T

    def __init__(self, sc: SparkContext, value: T) -> None:
        block = encode(value)
        self._value = value
        self._shared: Shared | None = sc._session.share(
            block if isinstance(block, list) else [block]
        )
        self._ids = self._shared.ids

    @property
    def value(self) -> T:
        if not self._ids:
            raise RuntimeError("the broadcast has been destroyed")
        if "_value" in self.__dict__:
            return self._value
        loaded = _running.broadcasts
        if self._ids[0] not in loaded:
            task = _running.current()
            loaded[self._ids[0]] = decode([task.broadcast(each) for each in self._ids])
        self._value = loaded[self._ids[0]]
        return self._value

    def unpersist(self, blocking: bool = False) -> None:
        """Have workers drop their copies as their next job begins. It can still be used."""
        if self._shared is not None:
            self._shared.evict()

    def destroy(self, blocking: bool = False) -> None:
        """Free the value everywhere, for good."""
        if self._shared is not None:
            self._shared.release()
        self.__dict__.pop("_value", None)
        self._shared, self._ids = None, ()

    def dump(self, value: T, f: IO[bytes]) -> None:
        with f:
            f.write(dumps(value))

    def load(self, file: IO[bytes]) -> Any:
        return pickle.load(file)

    def load_from_path(self, path: str) -> Any:
        with open(path, "rb") as file:
            return self.load(file)

    def __reduce__(self) -> tuple[Any, ...]:
        from stagecue._closures import capture

        if not self._ids:
            raise RuntimeError("the broadcast has been destroyed")
        capture(self)
        if self._shared is not None:
            self._shared.use()
        return object.__new__, (Broadcast,), {"_ids": self._ids, "_shared": None}
