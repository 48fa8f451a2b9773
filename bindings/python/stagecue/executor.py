"""A concurrent.futures executor. `submit` runs a job of one task, and `map` one of many."""

from __future__ import annotations

import atexit
import concurrent.futures
import copy
import math
import operator
import os
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from stagecue import _calls, _closures, _plans
from stagecue._futures import Call, Results
from stagecue._pickling import dumps, encode
from stagecue._session import Session
from stagecue.conf import SparkConf

if TYPE_CHECKING:
    from stagecue._native import Job
    from stagecue.context import SparkContext

P = ParamSpec("P")
T = TypeVar("T")

START_UP_SECONDS = 3
MOST = 10**9

_UNCHANGED: Any = object()


class _Dispatcher:
    """The jobs of an executor and of all its views, and its engine if it has its own."""

    def __init__(self, session: Session, owns_session: bool) -> None:
        self.session = session
        self._owns_session = owns_session
        self._lock = threading.RLock()
        self._pending: dict[Call[Any] | Results, _plans.Built] = {}
        self._unread: weakref.WeakSet[Results] = weakref.WeakSet()
        self._is_closing = False
        self._closed = threading.Event()
        self._process = os.getpid()
        atexit.register(self._at_exit)

    def check_open(self) -> None:
        if self._is_closing:
            raise RuntimeError("cannot schedule new futures after shutdown")

    def start(self, work: Call[Any] | Results, built: _plans.Built, pool: str | None) -> None:
        is_map = isinstance(work, Results)
        properties = {"spark.scheduler.pool": pool} if pool else None
        with self._lock:
            self.check_open()
            job: Job = self.session.start(
                built, None, properties, lambda: self._end(work), streamed=True, keep_going=is_map
            )
            work._attach(self.session, job)
            self._pending[work] = built
            if isinstance(work, Results):
                self._unread.add(work)

    def _end(self, work: Call[Any] | Results) -> None:
        with self._lock:  # The start must be complete.
            pass
        try:
            work._settle()
        finally:
            with self._lock:
                del self._pending[work]
                self._close_if_done()

    def _close_if_done(self) -> None:
        with self._lock:
            if not self._is_closing or self._pending or self._closed.is_set():
                return
            for results in list(self._unread):
                results._read_ahead()
            if self._owns_session:
                self.session.stop()
            atexit.unregister(self._at_exit)
            self._closed.set()

    def cancel(self, even_running: bool) -> None:
        with self._lock:
            pending = list(self._pending)
        # The newest first, so that none starts in the slot of one that was just stopped.
        for work in reversed(pending):
            if even_running or not work.running():
                work.cancel()

    def shut_down(self, wait: bool, cancel_futures: bool = False) -> None:
        if os.getpid() != self._process:
            return
        self._is_closing = True
        if cancel_futures:
            self.cancel(even_running=False)
        self._close_if_done()
        try:
            if wait and not self.session.is_calling_back():
                self._closed.wait()
        except KeyboardInterrupt:
            self.cancel(even_running=True)
            raise

    def _at_exit(self) -> None:
        if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
            self.cancel(even_running=True)
        self.shut_down(wait=True)


class Executor(concurrent.futures.Executor):
    """Runs calls in worker processes, on this host or on a cluster.

    Unlike ProcessPoolExecutor it takes lambdas and closures, tries a call again if its worker
    dies, and stops a call that is running when its future is cancelled.
    """

    def __init__(
        self,
        max_workers: int | None = None,
        *,
        initializer: Callable[..., object] | None = None,
        initargs: Iterable[Any] = (),
        master: str | None = None,
        conf: SparkConf | Mapping[str, object] | None = None,
        context: SparkContext | None = None,
        pool: str | None = None,
        retries: int = 0,
        time_limit: float | None = None,
    ) -> None:
        """Start `max_workers` workers here, or use the `master` URL, or share a `context`'s.

        A call that raises is tried `retries` more times; so is one that has run for `time_limit`
        seconds, which is stopped. Pools share the workers fairly.
        """
        if max_workers is not None and operator.index(max_workers) <= 0:
            raise ValueError("max_workers must be greater than 0")
        if initializer is not None and not callable(initializer):
            raise TypeError("initializer must be a callable")
        if sum(each is not None for each in (max_workers, master, context)) > 1 or (
            conf and context
        ):
            raise ValueError("give only one of max_workers, master and context, which has its conf")
        self._choose(pool, retries, time_limit)
        self._initializer = dumps((initializer, tuple(initargs))) if initializer else b""
        if max_workers is not None:
            master = f"local[{max_workers:d}]"
        session = context._session if context else Session(_settings_of(master, conf))
        self._dispatcher = _Dispatcher(session, owns_session=context is None)
        self._origin: Executor | None = None
        weakref.finalize(self, self._dispatcher.shut_down, wait=False).atexit = False

    def _choose(self, pool: str | None, retries: int, time_limit: float | None) -> None:
        if not isinstance(pool, str | None):
            raise TypeError(f"pool must be a name, not {pool!r}")
        if not 0 <= operator.index(retries) <= MOST:
            raise ValueError(f"retries must be from 0 to {MOST}, not {retries}")
        if time_limit is not None and not 0 < time_limit <= MOST:
            raise ValueError(f"time_limit must be above 0 and at most {MOST} s, not {time_limit}")
        self._pool, self._retries, self._time_limit = pool, retries, time_limit

    def options(
        self,
        *,
        pool: str | None = _UNCHANGED,
        retries: int = _UNCHANGED,
        time_limit: float | None = _UNCHANGED,
    ) -> Executor:
        """A view of this executor, with the same workers, whose calls have other options."""
        view = copy.copy(self)
        view._origin = self
        view._choose(
            self._pool if pool is _UNCHANGED else pool,
            self._retries if retries is _UNCHANGED else retries,
            self._time_limit if time_limit is _UNCHANGED else time_limit,
        )
        return view

    def _build(
        self, function: Callable[..., Any], chunks: Iterable[Any], chunksize: int = 1
    ) -> _plans.Built:
        session = self._dispatcher.session
        with _closures.capturing() as captured:
            table = _plans.table(session, [(encode(chunk),) for chunk in chunks], captured)
        reader = _calls.make_calls, function, self._initializer, self._retries, self._time_limit
        plan = _plans.Plan([table], table.partitions, reader)
        built = _plans.build(session, plan, (_calls.write_nothing,), is_last=True)
        last_resort = self._time_limit * chunksize + START_UP_SECONDS if self._time_limit else 0
        built.handle.limit(self._retries, math.ceil(last_resort * 1000))
        return built

    def submit(
        self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> concurrent.futures.Future[T]:
        self._dispatcher.check_open()
        call: Call[T] = Call()
        try:
            built = self._build(fn, [([args], kwargs)])
        except Exception as error:
            call.set_exception(error)
        else:
            self._dispatcher.start(call, built, self._pool)
        return call

    def map(
        self,
        fn: Callable[..., T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
        buffersize: int | None = None,
    ) -> Iterator[T]:
        """As the standard `map`. With `buffersize`, only that many chunks are read ahead."""
        if chunksize < 1 or (buffersize is not None and buffersize < 1):
            raise ValueError("chunksize and buffersize must be at least 1")
        self._dispatcher.check_open()
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        calls = zip(*iterables, strict=False)
        chunks: Iterator[Any] = (
            (chunk, {}) for chunk in iter(lambda: list(islice(calls, chunksize)), [])
        )

        def start(some: Iterable[Any]) -> Results:
            self._dispatcher.check_open()
            built = self._build(fn, some, chunksize)
            results = Results(built.partitions)
            self._dispatcher.start(results, built, self._pool)
            return results

        if buffersize is None:
            return start(chunks).each(deadline)
        started = (start([chunk]) for chunk in chunks)
        return _buffered(deque(islice(started, buffersize)), started, deadline)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """`cancel_futures` cancels the calls, and the maps, that have not begun."""
        self._dispatcher.shut_down(wait, cancel_futures)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if isinstance(error, KeyboardInterrupt):
            self._dispatcher.cancel(even_running=True)
        self.shutdown()


def _buffered(window: deque[Results], started: Iterator[Results], deadline: float) -> Iterator[Any]:
    try:
        while window:
            yield from window[0].each(deadline)
            window.popleft()
            window.extend(islice(started, 1))
    finally:
        for results in window:
            results.cancel()


def _settings_of(
    master: str | None, conf: SparkConf | Mapping[str, object] | None
) -> dict[str, str]:
    given = conf.getAll() if isinstance(conf, SparkConf) else (conf or {}).items()
    merged = SparkConf().setAll(given).setIfMissing("spark.scheduler.mode", "FAIR")
    merged.setMaster(master) if master else merged.setIfMissing("spark.master", "local[*]")
    return dict(merged.getAll())
