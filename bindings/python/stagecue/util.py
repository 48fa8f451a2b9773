"""Threads that start with their maker's local properties: its pool, job group and tags."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from stagecue.context import SparkContext

T = TypeVar("T")


def _heritage() -> Callable[[], None]:
    """Gives the thread that calls it the properties that this one has now."""
    context = SparkContext._active()
    values = dict(context._session.local.values) if context else {}

    def inherit() -> None:
        if context is not None:
            context._session.local.values = dict(values)

    return inherit


def inheritable_thread_target(f: Callable[..., T]) -> Callable[..., T]:
    if not callable(f):  # PySpark also takes a session, and then gives the decorator.
        return inheritable_thread_target
    inherit = _heritage()

    @functools.wraps(f)
    def inheriting(*args: Any, **kwargs: Any) -> T:
        inherit()
        return f(*args, **kwargs)

    return inheriting


class InheritableThread(threading.Thread):
    def __init__(
        self, target: Callable[..., object], *args: Any, session: object = None, **kwargs: Any
    ) -> None:
        super().__init__(None, target, *args, **kwargs)

    def start(self) -> None:
        self._inherit = _heritage()
        super().start()

    def run(self) -> None:
        self._inherit()
        super().run()
