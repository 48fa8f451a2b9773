"""A task's exception, on its way to the driver."""

from __future__ import annotations

import linecache
import os
import re
import traceback
from contextlib import suppress
from typing import Any, NamedTuple

from stagecue._pickling import decode, dumps
from stagecue.errors import JobFailed, RemoteTraceback

MOST_BYTES = 4 << 20
MOST_SUMMARY_CHARACTERS = 1000


class Failure(NamedTuple):
    summary: str
    place: str
    traceback: str
    pickled: bytes

    def rebuilt(self, message: str = "") -> BaseException:
        """The exception itself where that can be had, with its remote traceback as the cause."""
        error: BaseException = JobFailed(self.summary)
        with suppress(Exception):
            error = decode(self.pickled)
        heading = message.partition(f": {self.summary[:40]}")[0]
        lines = [heading, f"Raised in {self.place}:", _with_source(self.traceback).rstrip()]
        error.__cause__ = RemoteTraceback("\n".join(lines))
        return error


def _restore(kind: type[BaseException], args: tuple[Any, ...], state: Any) -> BaseException:
    error = kind.__new__(kind)
    error.args = args
    error.__dict__.update(state)
    return error


class _Bare:
    """Pickles an exception without a call of its __init__, which often takes other arguments."""

    def __init__(self, error: BaseException, args: tuple[Any, ...], state: Any) -> None:
        self._parts = type(error), args, state

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, self._parts


def _pickle(error: BaseException, text: str) -> bytes:
    for form in error, _Bare(error, error.args, vars(error)), _Bare(error, (text,), {}):
        with suppress(Exception):
            data = dumps(form)
            is_faithful = len(data) <= MOST_BYTES and decode(data).args == error.args
            if is_faithful or (form is not error and len(data) <= MOST_BYTES):
                return data
    return b""


def _text_of(error: BaseException) -> str:
    try:
        return str(error)[: MOST_BYTES // 8]
    except Exception:
        return ""


def describe(error: BaseException, identity: tuple[int, int, int, int]) -> Failure:
    stage, partition, attempt, _ = identity
    report = traceback.TracebackException.from_exception(error)
    ours = os.path.join(os.path.dirname(__file__), "")
    users = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    report.stack[:] = users or report.stack
    text = "".join(report.format())[-MOST_BYTES // 4 :]
    said = _text_of(error)
    summary = f"{type(error).__name__}: {said}".removesuffix(": ")[:MOST_SUMMARY_CHARACTERS]
    # To raise SystemExit or KeyboardInterrupt again would end the driver.
    pickled = _pickle(error, said) if isinstance(error, Exception) else b""
    return Failure(
        summary, f"stage {stage}, partition {partition}, attempt {attempt}", text, pickled
    )


def _with_source(text: str) -> str:
    """Add the lines that only the driver has, as those of a notebook's cells."""

    def complete(frame: re.Match[str]) -> str:
        line = linecache.getline(frame[1], int(frame[2])).strip()
        return f"{frame[0]}    {line}\n" if line else frame[0]

    return re.sub(r'  File "(.*)", line (\d+), in .*\n(?!    )', complete, text)
