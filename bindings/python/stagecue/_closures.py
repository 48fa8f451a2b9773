"""Programs as bytes.

Each task unpickles its own copy of a program, as in PySpark. A program that provably has no state
is spared that, and is pickled only once however often it is built anew.
"""

from __future__ import annotations

import operator
import pickle
import sys
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, ModuleType
from typing import Any

from stagecue import _pickling
from stagecue._functions import goes_by_name, traits, variables
from stagecue._programs import STATEFUL, STATELESS

MOST_PARTS = 256
MOST_REMEMBERED = 128
MOST_REMEMBERED_BYTES = 32 << 10

_SCALARS = {type(None), bool, int, str, bytes, MethodDescriptorType}


class _Captured(threading.local):
    values: list[object] | None = None


_captured = _Captured()
_remembered: dict[Hashable, bytes] = {}


def _fingerprint(program: Any) -> Hashable | None:
    """Equal for programs that do the same; None if one run could leave a trace for the next."""
    marks: list[Any] = []
    pending = [program]
    while pending and len(marks) + len(pending) < MOST_PARTS:
        value = pending.pop()
        kind = type(value)
        if kind in _SCALARS:
            marks.append((kind, value))
        elif kind is tuple:
            marks.append(len(value))
            pending += value
        elif kind is FunctionType and not goes_by_name(value):
            code = value.__code__
            if traits(code).may_write or value.__dict__:
                return None
            held = [*variables(value)]
            marks.append((code, code.co_filename, *[name for name, _ in held]))
            pending += [each for _, each in held]
        elif kind is FunctionType or (isinstance(value, type) and goes_by_name(value)):
            marks.append(value)
        elif kind is partial:
            marks.append(kind)
            pending += [value.func, value.args, tuple(value.keywords.items())]
        elif kind is operator.itemgetter:
            marks.append(kind)
            pending.append(value.__reduce__()[1])
        elif kind is float or kind is range:
            marks.append(repr(value))
        elif _is_imported(value.__self__ if kind is BuiltinFunctionType else value):
            marks.append(value)
        else:
            return None
    return None if pending or _pickling.modules_go_by_value() else tuple(marks)


def _is_imported(value: Any) -> bool:
    return isinstance(value, ModuleType) and sys.modules.get(value.__name__) is value


def capture(value: object) -> None:
    """Keep a value that is being pickled alive for as long as the program that it is part of."""
    if _captured.values is not None:
        _captured.values.append(value)


@contextmanager
def capturing() -> Iterator[list[object]]:
    """One may be inside another: what makes the arguments of a map may run jobs itself."""
    outer, _captured.values = _captured.values, []
    try:
        yield _captured.values
    finally:
        _captured.values = outer


def ship(program: Any) -> tuple[bytes, list[object]]:
    """Pickle a program, and list what it captured."""
    fingerprint = _fingerprint(program)
    if (data := _remembered.get(fingerprint)) is not None:
        return data, []
    try:
        with capturing() as captured:
            data = (STATEFUL if fingerprint is None else STATELESS) + _pickling.dumps(program)
    except Exception as error:
        from stagecue._blame import explain

        raise pickle.PicklingError(explain(program, error)) from error
    if fingerprint is not None and len(data) <= MOST_REMEMBERED_BYTES:
        if len(_remembered) >= MOST_REMEMBERED:
            _remembered.clear()
        _remembered[fingerprint] = data
    return data, captured
