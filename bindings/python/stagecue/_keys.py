"""The portable hash of keys that are not numbers, strings, tuples or None."""

from __future__ import annotations

import builtins
from typing import Any

from stagecue._native import portable_hash

_own_hash = hash


def hash_foreign(key: Any) -> int:
    method: object = type(key).__hash__
    if method is frozenset.__hash__:
        return _own_hash(frozenset(map(portable_hash, key)))
    if method is object.__hash__:
        # After pickling it equals another only if it goes by name, as a class does.
        return _own_hash(str(getattr(key, "__qualname__", type(key).__qualname__)))
    # A class's __hash__ usually calls hash() on its fields, which may hold None or a class.
    outer, builtins.hash = builtins.hash, portable_hash
    try:
        return _own_hash(key)
    finally:
        builtins.hash = outer
