"""Finding the variable for whose sake a program cannot be pickled."""

from __future__ import annotations

from functools import partial
from types import FunctionType, MethodType
from typing import Any

from stagecue import _pickling
from stagecue._functions import is_ours, variables


def _fails(value: Any) -> bool:
    try:
        _pickling.dumps(value)
    except Exception:
        return True
    return False


def _suspects(value: Any, path: str) -> list[tuple[str, Any]]:
    """The parts of a value, each with the expression by which the user knows it."""
    if isinstance(value, FunctionType):
        return [("" if is_ours(value) else name, each) for name, each in variables(value)]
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


def explain(program: Any, error: Exception) -> str:
    value, path, owner, seen = program, "", "the function", {id(program)}
    while True:
        if isinstance(value, FunctionType | MethodType) and not is_ours(value):  # type: ignore[arg-type]
            code = value.__code__
            owner = f"{value.__name__} ({code.co_filename}:{code.co_firstlineno})"
        guilty = (s for s in _suspects(value, path) if id(s[1]) not in seen and _fails(s[1]))
        if (found := next(guilty, None)) is None:
            break
        path, value = found
        seen.add(id(value))
    what = f"the variable {path!r}, of type" if path else "an object of type"
    return f"{owner} cannot be sent to a worker: it uses {what} {type(value).__name__}: {error}"
