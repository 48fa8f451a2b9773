"""The portable hash of keys that are not numbers, strings, tuples or None.

It equals Python's own hash wherever that owes nothing to an address. A key may remember its hash,
as a path does, and must go to the same partition whether or not it has been in a dict.
"""

from __future__ import annotations

import builtins
import threading
from typing import Any

NONE_HASH = 0xFCA86420  # as from Python 3.12
_PORTABLE = {str, int, bool, bytes}

_own_hash = hash
_replacing = threading.RLock()


class _Hashed:
    """Stands in for a member of a tuple or a frozenset."""

    __slots__ = ("_hash",)

    def __init__(self, member: Any) -> None:
        self._hash = _hash(member)

    def __hash__(self) -> int:
        return self._hash


def _hash(value: Any) -> int:
    if value is None:
        return NONE_HASH
    method: object = type(value).__hash__
    if method is tuple.__hash__ or method is frozenset.__hash__:
        members = [each if type(each) in _PORTABLE else _Hashed(each) for each in value]
        return _own_hash(tuple(members) if method is tuple.__hash__ else frozenset(members))
    if method is object.__hash__:
        # After pickling it equals another only if it goes by name, as a class does.
        return _own_hash(str(getattr(value, "__qualname__", type(value).__qualname__)))
    return 0 if isinstance(value, float) and value != value else _own_hash(value)


def hash_foreign(key: Any) -> int:
    # A class's __hash__ usually calls hash() on its fields, which may hold None or a class.
    with _replacing:
        outer, builtins.hash = builtins.hash, _hash
        try:
            return _hash(key)
        finally:
            builtins.hash = outer
