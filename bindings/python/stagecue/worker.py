"""A worker process. To start an executor by hand:

stagecue executor --driver HOST:PORT -- python -m stagecue.worker
"""

from __future__ import annotations

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from importlib import invalidate_caches
from typing import Any, NoReturn

from stagecue import _native, _running
from stagecue._pickling import decode, dumps, framed
from stagecue._programs import BROADCAST, STATELESS, Program
from stagecue.errors import TaskStopped

MOST_PROGRAMS_KEPT = 64
MOST_KEPT_PROGRAM_BYTES = 64 << 10
MOST_FORWARDED_CHARACTERS = 1 << 20


class _Forwarded(io.TextIOBase):
    """Stands in for stdout or stderr, where the user would not see this process's own."""

    encoding = "utf-8"

    def __init__(self, key: int, real: Any) -> None:
        self._key = key
        self._real = real
        self.buffer = real.buffer

    def fileno(self) -> int:
        return int(self._real.fileno())

    def flush(self) -> None:
        self._real.flush()

    def write(self, text: str) -> int:
        held = _running.updates.setdefault(self._key, io.StringIO())
        has_room = held.tell() < MOST_FORWARDED_CHARACTERS
        return int((held if has_room else self._real).write(text))


class _Worker:
    def __init__(self) -> None:
        self._own_path = [entry for entry in sys.path if entry]
        self._shared: str | None = None
        self._environment_id = -1
        self._profiles = False
        self._programs: dict[bytes, Program] = {}

    def run(self, task: _native.Task, shipped: bytes, index: int) -> None:
        try:
            try:
                _running.task = task
                if (shared := task.property(_running.PROPERTY)) != self._shared:
                    self._catch_up(task, shared)
                program = self._programs.get(shipped) or self._load(task, shipped)
                _running.needs = program.needs
                if self._profiles:
                    _profile(program, task, index)
                else:
                    program.run(task, index)
                if _running.updates:
                    task.accumulate(framed(_running.updates))
            finally:
                _running.task = None
        except TaskStopped:
            task.fail(b"the task raised TaskStopped", b"")  # Any earlier cause stands.
        except BaseException as error:
            _report(task, error)
        _running.updates.clear()
        _flush()
        if task.is_cancelled():
            # Its `finally` clauses have run. What it started, or left half done, goes with us.
            os.killpg(0, signal.SIGKILL)

    def _load(self, task: _native.Task, shipped: bytes) -> Program:
        data = task.broadcast(int(shipped[1:])) if shipped[:1] == BROADCAST else shipped
        program = Program(*decode(data[1:]))
        if shipped[:1] == STATELESS and len(shipped) <= MOST_KEPT_PROGRAM_BYTES:
            if len(self._programs) >= MOST_PROGRAMS_KEPT:
                self._programs.clear()
            self._programs[shipped] = program
        return program

    def _catch_up(self, task: _native.Task, shared: str | None) -> None:
        assert shared is not None
        environment_id, horizon, *in_use = map(int, shared.split())
        for released in _running.broadcasts.keys() - in_use:
            if released < horizon:
                del _running.broadcasts[released]
        if environment_id != self._environment_id:
            self._adopt(task, decode(task.broadcast(environment_id)))
        self._shared, self._environment_id = shared, environment_id

    def _adopt(self, task: _native.Task, environment: _running.Environment) -> None:
        if environment.python != (own := _running.python_build()):
            raise RuntimeError(
                f"the driver runs {environment.python}, but {sys.executable} is {own}"
            )
        os.environ.update(environment.variables)
        with suppress(OSError):  # Another host need not have it.
            os.chdir(environment.working_folder)
        added: list[str] = []
        if environment.files:
            from stagecue._added import receive

            added = receive(task, environment.files)
        sys.path[:] = dict.fromkeys([*added, *environment.import_path, *self._own_path])
        invalidate_caches()
        if environment.poses_as_pyspark:
            from stagecue._alias import install

            install()
        _running.memory_bytes = environment.memory_bytes
        self._profiles = environment.profiles
        sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
        if environment.forwards_output:
            sys.stdout = _Forwarded(_running.STDOUT, sys.stdout)
            sys.stderr = _Forwarded(_running.STDERR, sys.stderr)


def _profile(program: Program, task: _native.Task, index: int) -> None:
    import cProfile

    profiler = cProfile.Profile()
    profiler.runcall(program.run, task, index)
    profiler.create_stats()
    _running.updates[_running.PROFILE] = task.identity()[0], profiler.stats


def _report(task: _native.Task, error: BaseException) -> None:
    from stagecue._failures import describe

    failure = describe(error, task.identity())
    printed = {key: text for key, text in _running.updates.items() if isinstance(text, io.StringIO)}
    summary = failure.summary.replace("\0", " ").encode(errors="replace")
    task.fail(summary, dumps((failure, printed)))


def _flush() -> None:
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except (OSError, ValueError):  # Nobody reads them any more, or the task closed them.
        pass


def _heed_stop(number: int, frame: object) -> None:
    task = _running.task
    if task is not None and task.is_cancelled():
        _running.task = None  # One interruption is enough.
        raise TaskStopped


def main() -> NoReturn:
    # Strings, and all that is built of them, must hash alike in every worker.
    if os.environ.get("PYTHONHASHSEED") != "0":
        os.execve(
            sys.executable,
            [sys.executable, *sys.orig_argv[1:]],
            {**os.environ, "PYTHONHASHSEED": "0"},
        )
    if sys.flags.hash_randomization:
        sys.exit("stagecue: a worker must heed PYTHONHASHSEED, so it cannot run with -E, -I or -R")
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(line_buffering=True, write_through=False)
    signal.signal(signal.SIGURG, _heed_stop)
    # Tasks make millions of small tuples, and the usual threshold would scan them over and over.
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    status = _native.work(_Worker().run)
    if status is None:
        sys.exit(f"usage: {__doc__.splitlines()[2]}")
    _flush()
    os._exit(status)


if __name__ == "__main__":
    main()
