"""Programs as bytes, and what can be learnt by looking into their functions.

Each task unpickles its own copy of a program, as in PySpark. A program that provably has no state
is spared that, and is pickled only once however often it is built anew.
"""

from __future__ import annotations

import operator
import pickle
import sys
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from opcode import opmap
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any, NamedTuple

from stagecue import _pickling
from stagecue._programs import STATEFUL, STATELESS

MOST_PARTS = 256
MOST_REMEMBERED = 128
MOST_REMEMBERED_BYTES = 32 << 10

_SCALARS = {type(None), bool, int, str, bytes, MethodDescriptorType}
_WRITES = {opmap[name] for name in ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR")}
_REFLECTION = {"globals", "setattr", "vars", "exec", "eval", "__dict__"}
_CHANCE = {"random", "randint", "randrange", "getrandbits", "uuid1", "uuid4", "urandom", "secrets"}


class _Captured(threading.local):
    values: list[object] | None = None


_captured = _Captured()
_remembered: dict[Hashable, bytes] = {}


class _Traits(NamedTuple):
    names: tuple[str, ...]
    may_write: bool


@lru_cache(maxsize=1024)
def _traits(code: CodeType) -> _Traits:
    names: set[str] = set()
    may_write = False
    pending = [code]
    while pending:
        each = pending.pop()
        operations = set(each.co_code[::2])
        names.update(each.co_names)
        rebinds = bool(each.co_freevars) and opmap["STORE_DEREF"] in operations
        may_write |= rebinds or not _WRITES.isdisjoint(operations)
        pending += [inner for inner in each.co_consts if isinstance(inner, CodeType)]
    return _Traits(tuple(sorted(names)), may_write or not _REFLECTION.isdisjoint(names))


def _goes_by_name(value: FunctionType | type) -> bool:
    module = value.__module__
    if module == "__main__" or "<" in value.__qualname__:
        return False
    return _pickling.find(module, value.__qualname__) is value


def _variables(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """All that goes with a function that is pickled by value."""
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not bound yet
            yield name, cell.cell_contents
    for name in _traits(code).names:
        if name in function.__globals__:
            yield name, function.__globals__[name]
    if function.__defaults__:
        names = reversed(code.co_varnames[: code.co_argcount])
        yield from zip(names, reversed(function.__defaults__), strict=False)
    if function.__kwdefaults__:
        yield from function.__kwdefaults__.items()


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
        elif kind is FunctionType and not _goes_by_name(value):
            code = value.__code__
            if _traits(code).may_write or value.__dict__:
                return None
            variables = [*_variables(value)]
            marks.append((code, code.co_filename, *[name for name, _ in variables]))
            pending += [each for _, each in variables]
        elif kind is FunctionType or (isinstance(value, type) and _goes_by_name(value)):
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
        raise pickle.PicklingError(_explain(program, error)) from error
    if fingerprint is not None and len(data) <= MOST_REMEMBERED_BYTES:
        if len(_remembered) >= MOST_REMEMBERED:
            _remembered.clear()
        _remembered[fingerprint] = data
    return data, captured


def _callables_within(value: Any) -> list[Any]:
    if isinstance(value, partial):
        return [value.func, *value.args]
    if isinstance(value, MethodType):
        return [value.__func__]
    if isinstance(value, FunctionType) and not _goes_by_name(value):
        return [each for _, each in _variables(value) if callable(each)]
    return list(value) if type(value) is tuple else []


def draws_by_chance(program: Any) -> bool:
    """Whether a user's function names a source of randomness, so that a rerun may differ."""
    pending, seen = [program], set()
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        pending += _callables_within(value)
        is_users = isinstance(value, FunctionType) and not _is_ours(value)
        if is_users and not _CHANCE.isdisjoint(_traits(value.__code__).names):
            return True
    return False


def _is_ours(function: FunctionType) -> bool:
    return str(function.__module__).startswith("stagecue.")


def _fails(value: Any) -> bool:
    try:
        _pickling.dumps(value)
    except Exception:
        return True
    return False


def _suspects(value: Any, path: str) -> list[tuple[str, Any]]:
    """The parts of a value, each with the expression by which the user knows it."""
    if isinstance(value, FunctionType):
        return [("" if _is_ours(value) else name, each) for name, each in _variables(value)]
    if isinstance(value, MethodType):
        return [("self", value.__self__)]
    if isinstance(value, partial):
        return [(path, value.func), (path, value.args), *value.keywords.items()]
    if isinstance(value, list | tuple):
        return [(path and f"{path}[{index}]", each) for index, each in enumerate(value)]
    if isinstance(value, dict):
        return [(path and f"{path}[{key!r}]", each) for key, each in value.items()]
    if type(value).__module__.startswith("stagecue."):
        return []
    return [
        (f"{path or 'self'}.{key}", each) for key, each in getattr(value, "__dict__", {}).items()
    ]


def _explain(program: Any, error: Exception) -> str:
    value, path, owner, seen = program, "", "the function", {id(program)}
    while True:
        if isinstance(value, FunctionType | MethodType) and not _is_ours(value):  # type: ignore[arg-type]
            code = value.__code__
            owner = f"{value.__name__} ({code.co_filename}:{code.co_firstlineno})"
        guilty = (s for s in _suspects(value, path) if id(s[1]) not in seen and _fails(s[1]))
        if (found := next(guilty, None)) is None:
            break
        path, value = found
        seen.add(id(value))
    what = f"the variable {path!r}, of type" if path else "an object of type"
    return f"{owner} cannot be sent to a worker: it uses {what} {type(value).__name__}: {error}"
