"""The driver's end of an Executor's jobs."""

from __future__ import annotations

import concurrent.futures
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from stagecue._pickling import decode
from stagecue._session import TICK_MS, Session
from stagecue.errors import _from_engine

if TYPE_CHECKING:
    from stagecue._native import Block, Job

T = TypeVar("T")
Verdict = Callable[["Future[Any]"], None]

BRIEF_MS = 2


def _has_begun(session: Session, job: Job) -> bool:
    return any(
        s.active or s.completed or s.failed for s in session.tracker._stages_run_by(job.id())
    )


def _values(block: Block) -> list[Any]:
    values, failure = decode(block)
    if failure is not None:
        raise failure.rebuilt()
    return values  # type: ignore[no-any-return]


class Call(Future[T]):
    """To the standard library it is pending until it is done, so it can always be cancelled."""

    _job: Job | None = None
    _verdict: Verdict | None = None
    _done_callbacks: list[object]  # the standard library's own

    def _attach(self, session: Session, job: Job) -> None:
        self._reading = threading.Lock()
        self._session, self._job = session, job

    def running(self) -> bool:
        job = self._job
        return job is not None and not self.done() and _has_begun(self._session, job)

    def result(self, timeout: float | None = None) -> T:
        """A brief call is settled here, which spares it the way through two more threads."""
        job = self._job
        if job is not None and timeout is None and not self._done_callbacks:
            with suppress(Exception):  # A failure takes the usual way.
                if job.wait(BRIEF_MS):
                    self._conclude(job)
        return super().result(timeout)

    def cancel(self) -> bool:
        job = self._job
        if not super().cancel():
            return False
        if job is not None:
            job.cancel()
        return True

    def _read(self, job: Job) -> Verdict:
        try:
            self._session.finish(job)
            found = job.read(0)
            assert found is not None
            (value,) = _values(found[1])
        except Exception as error:
            return partial(Future.set_exception, exception=error)
        return partial(Future.set_result, result=value)

    def _conclude(self, job: Job) -> None:
        with self._reading:  # A job can be read only once.
            self._verdict = self._verdict or self._read(job)
        with suppress(InvalidStateError):
            self._verdict(self)

    def _settle(self) -> None:
        job, self._job = self._job, None
        assert job is not None
        self._conclude(job)
        if self.cancelled():
            self.set_running_or_notify_cancel()  # wakes `wait` and `as_completed`


class Results:
    """Those of a map, in order. A chunk that has failed for good raises when its turn comes."""

    def __init__(self, chunks: int) -> None:
        self.chunks = chunks
        self._lock = threading.Lock()
        self._ahead: deque[tuple[int, Block]] = deque()
        self._is_cancelled = False

    def _attach(self, session: Session, job: Job) -> None:
        self._session, self._job = session, job

    def running(self) -> bool:
        return _has_begun(self._session, self._job)

    def cancel(self) -> None:
        self._is_cancelled = True
        self._job.cancel()

    def _settle(self) -> None:
        self._session.take_updates()

    def _read_ahead(self) -> None:
        """Take what is left into memory, since large results go with the engine."""
        with self._lock, suppress(Exception):  # The reader meets the failure in its turn.
            while found := self._job.read(0):
                self._ahead.append(found)

    def each(self, deadline: float) -> Iterator[Any]:
        try:
            for index in range(self.chunks):
                yield from _values(self._chunk(index, deadline))
            self._session.take_updates()
        except BaseException:
            self.cancel()
            raise

    def _chunk(self, index: int, deadline: float) -> Block:
        wait_ms = 0
        while True:
            with self._lock:
                try:
                    found = self._ahead.popleft() if self._ahead else self._job.read(wait_ms)
                except Exception:
                    self._check(index)
                    raise
            if found is not None and found[0] == index:
                return found[1]
            self._check(index)
            self._session.take_updates()
            if (left := deadline - time.monotonic()) <= 0:
                raise concurrent.futures.TimeoutError
            wait_ms = int(min(left * 1000 + 1, TICK_MS))

    def _check(self, index: int) -> None:
        if (message := self._job.partition_error(index)) is not None:
            raise _from_engine(message) from None
        if self._is_cancelled:
            raise CancelledError from None
