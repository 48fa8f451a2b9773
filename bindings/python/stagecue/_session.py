"""A running engine with all that Python adds to it. A SparkContext or an Executor has one."""

from __future__ import annotations

import atexit
import io
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

from stagecue import _native, _running, _settings
from stagecue._added import AddedFiles
from stagecue._janitor import Janitor
from stagecue._pickling import decode, dumps, load_each
from stagecue.status import StatusTracker

if TYPE_CHECKING:
    from stagecue._native import Job, Part
    from stagecue._plans import Built
    from stagecue.accumulators import Accumulator

TICK_MS = 100
QUIET_SECONDS = 1.0
JOBS_BETWEEN_CATCH_UPS = 64
GROUP = "spark.jobGroup.id"

poses_as_pyspark = False


class Shared:
    """Broadcast blocks, which are released with this object."""

    def __init__(self, session: Session, parts: Sequence[Part]) -> None:
        self._session = session
        self.ids: tuple[int, ...] = ()
        for part in parts:
            self.ids += (session.engine.broadcast(part),)
        session.next_broadcast = max(session.next_broadcast, self.ids[-1] + 1)

    def use(self) -> None:
        """Let workers keep the value from one job to the next."""
        self._session.resident.update(self.ids[:1])

    def evict(self) -> None:
        self._session.resident.difference_update(self.ids)

    def release(self) -> None:
        self.evict()
        ids, self.ids = self.ids, ()
        for each in ids:
            self._session.engine.release(each)

    __del__ = release


class _Properties(threading.local):
    def __init__(self) -> None:
        self.values: dict[str, str] = {}


class Session:
    def __init__(self, conf: Mapping[str, str]) -> None:
        self.conf = conf
        self.needs = _settings.needs(conf)
        self._shows_progress = _settings.flag(conf, "spark.ui.showConsoleProgress", True)
        self._is_remote = not _settings.is_on_this_host(conf["spark.master"])
        self._basis = _running.Environment(
            python=_running.python_build(),
            import_path=(),
            working_folder="",
            variables=_settings.with_prefix(conf, "spark.executorEnv."),
            files=(),
            memory_bytes=_settings.memory_bytes(conf),
            forwards_output=False,
            profiles=_settings.flag(conf, "spark.python.profile", False),
            poses_as_pyspark=poses_as_pyspark,
        )
        self.engine = _native.Engine(_settings.for_engine(conf))
        self._janitor: Janitor | None = Janitor(self.engine.folder())
        self.tracker = StatusTracker(self.engine)
        self.local = _Properties()
        self.added = AddedFiles(self.engine)
        self.resident: set[int] = set()
        self.next_broadcast = 0
        self.accumulators: weakref.WeakValueDictionary[int, Accumulator[Any]]
        self.accumulators = weakref.WeakValueDictionary()
        self.accumulator_ids = count()
        self.profiles: dict[int, Any] = {}
        self._environments: dict[tuple[Any, ...], int] = {}
        self._updating = threading.RLock()
        self._watched: dict[int, Callable[[], None]] = {}
        self._watcher: threading.Thread | None = None
        atexit.register(self.stop)
        try:
            self._set_up()
        except BaseException:
            self.stop()
            raise

    def _set_up(self) -> None:
        self.tracker._set_log_level(self.conf.get("spark.log.level", "WARN"))
        self.tracker._catch_up()
        for path in _settings.listed(self.conf, "spark.submit.pyFiles"):
            self.added.add_module(path)
        for path in _settings.listed(self.conf, "spark.files"):
            self.added.add_file(path)
        for path in _settings.listed(self.conf, "spark.archives"):
            self.added.add_archive(path)

    def stop(self) -> None:
        atexit.unregister(self.stop)
        self.engine.stop()
        janitor, self._janitor = self._janitor, None
        if janitor is not None:
            janitor.dismiss()
        self.added.leave_import_path()
        self.tracker._catch_up()

    def share(self, parts: Sequence[Part]) -> Shared:
        return Shared(self, parts)

    # ---- Starting jobs ----

    def _environment_id(self) -> int:
        try:
            folder = os.getcwd()
        except FileNotFoundError:
            folder = "/"
        forwards = self._is_remote or sys.stdout is not sys.__stdout__
        files = self.added.sent
        key = folder, forwards, len(files), *sys.path
        if key not in self._environments:
            environment = self._basis._replace(
                import_path=tuple(os.path.join(folder, os.fspath(entry)) for entry in sys.path),
                working_folder=folder,
                files=files,
                forwards_output=forwards,
            )
            self._environments[key] = self.engine.broadcast(dumps(environment))
        return self._environments[key]

    def start(
        self,
        built: Built,
        partitions: list[int] | None = None,
        properties: Mapping[str, str] | None = None,
        on_end: Callable[[], None] | None = None,
        **options: Any,
    ) -> Job:
        """The caller must keep `built` until the job has ended."""
        shared = self._environment_id(), self.next_broadcast, *self.resident
        properties = {**self.local.values, **(properties or {})}
        properties[_running.PROPERTY] = " ".join(map(str, shared))
        if partitions is None and built.partitions == 0:
            partitions = []
        with self.tracker._lock:
            job = built.handle.start(properties, partitions, announced=bool(on_end), **options)
            self.tracker._add_job(number := job.id(), properties.get(GROUP))
            if on_end is not None:
                self._watch(number, on_end)
        if number % JOBS_BETWEEN_CATCH_UPS == 0:
            self.tracker._catch_up()
        return job

    def _watch(self, job: int, on_end: Callable[[], None]) -> None:
        self._watched[job] = on_end
        if self._watcher is None:
            self._watcher = threading.Thread(target=self._call_back, name="stagecue", daemon=True)
            self._watcher.start()

    def is_calling_back(self) -> bool:
        return threading.current_thread() is self._watcher

    def _call_back(self) -> None:
        while endings := self.engine.endings():
            with self.tracker._lock:
                callbacks = [self._watched.pop(ending[2]) for ending in endings]
            while callbacks:
                # A user's callback may call sys.exit, and later jobs still need this thread.
                try:
                    callbacks.pop(0)()
                except SystemExit:
                    pass
                except BaseException:
                    sys.excepthook(*sys.exc_info())

    # ---- Finishing them ----

    def finish(self, job: Job) -> None:
        """Wait, and raise what the job failed with. Whatever ends the wait early cancels it."""
        try:
            if not self._wait(job):
                self._wait_long(job)
        except BaseException:
            job.cancel()
            with self.tracker._lock:  # One that is turned away gets no notice of its end.
                self.tracker._end_job(job.id(), False)
            raise
        finally:
            self.take_updates()

    def _wait(self, job: Job) -> bool:
        try:
            return job.wait(TICK_MS)
        except Exception as error:
            if not (attachment := job.attachment()):
                raise
            message = str(error)
        failure, printed = decode(attachment)
        self._apply(printed)
        raise failure.rebuilt(message)

    def _wait_long(self, job: Job) -> None:
        from stagecue import _progress

        bar = _progress.Bar(job, self.tracker)
        shown_from = time.monotonic() + QUIET_SECONDS - TICK_MS / 1000
        try:
            while not self._wait(job):
                self.tracker._catch_up()
                self.take_updates()
                if (
                    self._shows_progress
                    and time.monotonic() > shown_from
                    and _progress.is_watched()
                ):
                    bar.update()
        finally:
            bar.close()

    def results(self, job: Job) -> Iterator[list[Any]]:
        """The records of a job that has ended, a block at a time."""
        while (found := job.read(0)) is not None:
            yield decode(found[1])

    def take_updates(self) -> None:
        with self._updating:
            if joined := self.engine.updates():
                for updates in load_each(joined):
                    self._apply(updates)

    def _apply(self, updates: dict[int, Any]) -> None:
        for key, value in updates.items():
            if isinstance(value, io.StringIO) and key < 0:
                stream = sys.stdout if key == _running.STDOUT else sys.stderr
                print(value.getvalue(), end="", file=stream, flush=True)
            elif key == _running.PROFILE:
                self._add_profile(*value)
            elif (accumulator := self.accumulators.get(key)) is not None:
                accumulator.add(value)

    def _add_profile(self, stage: int, measured: Any) -> None:
        import pstats
        from types import SimpleNamespace

        profile: Any = SimpleNamespace(stats=measured, create_stats=lambda: None)
        self.profiles.setdefault(stage, pstats.Stats()).add(profile)
