"""An Executor's calls, in the worker. A task makes those of one chunk."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FunctionType
from typing import Any

from stagecue._native import Task
from stagecue._pickling import decode, encode
from stagecue.errors import TimeLimitExceeded

# For each initializer that has run here, the globals that it bound.
_initialized: dict[bytes, dict[str, Any]] = {}


def _globals_of(function: Any) -> dict[str, Any]:
    while isinstance(function, partial):
        function = function.func
    function = getattr(function, "__func__", function)
    return function.__globals__ if isinstance(function, FunctionType) else {}


def _initialize(pickled: bytes, function: Callable[..., Any]) -> None:
    """Each function of a script comes with its own copy of the globals, so those are passed on."""
    if pickled not in _initialized:
        initializer, arguments = decode(pickled)
        names = _globals_of(initializer)
        before = dict(names)
        initializer(*arguments)
        changed = {
            name: value
            for name, value in names.items()
            if before.get(name, before) is not value or isinstance(value, dict | list | set)
        }
        _initialized[pickled] = {**changed, "__name__": names.get("__name__")}
    names, bound = _globals_of(function), _initialized[pickled]
    is_copy = "__spec__" not in names
    if is_copy and names.get("__name__") == bound["__name__"]:
        names.update(bound)


class _OutOfTime(BaseException):
    """Not an Exception, so that the call's own handlers let it pass."""


def _interrupt(number: int, frame: object) -> None:
    raise _OutOfTime


def _kill_children() -> None:
    """They are the rest of this process's group, so it steps out of that for a moment."""
    os.setpgid(0, os.getpgid(os.getppid()))
    with suppress(ProcessLookupError):
        os.killpg(os.getpid(), signal.SIGKILL)
    os.setpgid(0, 0)


def _within(seconds: float, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """The engine's own limit would also count the worker's start, so it is only the last resort."""
    signal.signal(signal.SIGALRM, _interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            return function(*args, **kwargs)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _OutOfTime as stop:
        _kill_children()
        error = TimeLimitExceeded(f"the call ran past its time limit of {seconds} s")
        raise error.with_traceback(stop.__traceback__) from None


def make_calls(
    task: Task,
    index: int,
    function: Callable[..., Any],
    initializer: bytes,
    retries: int,
    time_limit: float | None,
) -> tuple[()]:
    """Emit the results, and the failure that ended them if there is to be no retry."""
    results: list[Any] = []
    try:
        if initializer:
            _initialize(initializer, function)
        if time_limit is not None:
            function = partial(_within, time_limit, function)
        block = task.read(0)
        assert block is not None
        calls, keywords = decode(block)
        for arguments in calls:
            results.append(function(*arguments, **keywords))
        task.emit(encode((results, None)))
    except Exception as error:
        from stagecue._failures import describe

        if (identity := task.identity())[2] < retries:
            raise
        task.emit(encode(([], describe(error, identity))))
    return ()


def write_nothing(task: Task, records: object) -> None:
    pass
