"""What can be learnt by looking into a function."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from opcode import opmap
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from stagecue import _pickling

_WRITES = {opmap[name] for name in ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR")}
_REFLECTION = {"globals", "setattr", "vars", "exec", "eval", "__dict__"}
_CHANCE = {"random", "randint", "randrange", "getrandbits", "uuid1", "uuid4", "urandom", "secrets"}


class Traits(NamedTuple):
    names: tuple[str, ...]
    may_write: bool


@lru_cache(maxsize=1024)
def traits(code: CodeType) -> Traits:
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
    return Traits(tuple(sorted(names)), may_write or not _REFLECTION.isdisjoint(names))


def goes_by_name(value: FunctionType | type) -> bool:
    module = value.__module__
    if module == "__main__" or "<" in value.__qualname__:
        return False
    return _pickling.find(module, value.__qualname__) is value


def variables(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """All that goes with a function that is pickled by value."""
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not bound yet
            yield name, cell.cell_contents
    for name in traits(code).names:
        if name in function.__globals__:
            yield name, function.__globals__[name]
    if function.__defaults__:
        names = reversed(code.co_varnames[: code.co_argcount])
        yield from zip(names, reversed(function.__defaults__), strict=False)
    if function.__kwdefaults__:
        yield from function.__kwdefaults__.items()


def _callables_within(value: Any) -> list[Any]:
    if isinstance(value, partial):
        return [value.func, *value.args]
    if isinstance(value, MethodType):
        return [value.__func__]
    if isinstance(value, FunctionType) and not goes_by_name(value):
        return [each for _, each in variables(value) if callable(each)]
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
        is_users = isinstance(value, FunctionType) and not is_ours(value)
        if is_users and not _CHANCE.isdisjoint(traits(value.__code__).names):
            return True
    return False


def is_ours(function: FunctionType) -> bool:
    return str(function.__module__).startswith("stagecue.")
