"""What a worker knows of the task that it is running. On the driver there is no task."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from stagecue._native import Task

PROPERTY = "stagecue.python.shared"
"""Of each job: the broadcast of its Environment, the next broadcast id, and the ids in use."""

# Updates are keyed by an accumulator's id, or else by one of these.
STDOUT, STDERR, PROFILE = -1, -2, -3


class Environment(NamedTuple):
    """What workers take over from the driver."""

    python: str
    import_path: tuple[str, ...]
    working_folder: str
    variables: tuple[tuple[str, str], ...]
    files: tuple[tuple[str, str, int], ...]
    memory_bytes: int
    forwards_output: bool
    profiles: bool
    poses_as_pyspark: bool


task: Task | None = None
needs: tuple[tuple[str, int], ...] = ()
memory_bytes = 512 << 20
updates: dict[int, Any] = {}
broadcasts: dict[int, Any] = {}


def current() -> Task:
    if task is None:
        raise RuntimeError("no task is running")
    return task


def python_build() -> str:
    """Code and hashes carry over only between interpreters for which this is equal."""
    import sys

    major, minor = sys.version_info[:2]
    return f"{sys.implementation.name} {major}.{minor} with {sys.hash_info.algorithm}"
