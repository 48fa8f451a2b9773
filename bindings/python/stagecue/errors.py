"""What stagecue raises of its own. An exception in a task reaches the driver as itself."""

from __future__ import annotations


class JobFailed(RuntimeError):
    """A job failed with no exception to show: its worker died, or its tasks can run nowhere."""


class JobCancelled(JobFailed):
    """A job was cancelled, or its context stopped."""


class TimeLimitExceeded(JobFailed, TimeoutError):
    """A task was stopped at its time limit."""


class Unsupported(NotImplementedError):
    """This part of PySpark needs the JVM."""


class RemoteTraceback(Exception):
    """The `__cause__` of a task's exception: where the task ran, and its traceback there."""


class TaskStopped(BaseException):
    """Unwinds a task that was cancelled, or whose input was lost. Let it pass."""


# As cue_code_t has them.
_USAGE, _INPUT, _SYSTEM, _NO_MEMORY, _FAILED, _CANCELLED = range(-1, -7, -1)
_BY_CODE: dict[int, type[Exception]] = {
    _USAGE: ValueError,
    _INPUT: OSError,
    _SYSTEM: OSError,
    _NO_MEMORY: MemoryError,
    _CANCELLED: JobCancelled,
}
_BY_CAUSE: list[tuple[int, str, type[Exception]]] = [
    (_USAGE, "it already exists", FileExistsError),
    (_INPUT, "No such file", FileNotFoundError),
    (_INPUT, "matches no file", FileNotFoundError),
    (_FAILED, "it ran past its time limit", TimeLimitExceeded),
]


def _from_engine(message: str, code: int = _FAILED) -> Exception:
    for wanted, cause, kind in _BY_CAUSE:
        if code == wanted and cause in message:
            return kind(message)
    return _BY_CODE.get(code, JobFailed)(message)
