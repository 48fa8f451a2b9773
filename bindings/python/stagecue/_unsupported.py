"""Stand-ins for the parts of PySpark that need the JVM."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from stagecue.errors import Unsupported

HADOOP = "Hadoop formats"
BARRIER = "barrier mode"
SQL = "SQL and DataFrames"


def refusal(name: str, feature: str) -> Unsupported:
    return Unsupported(f"{name} is not available: stagecue has no JVM, and so no {feature}")


def method(name: str, feature: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise refusal(name, feature)

    refuse.__doc__ = f"Raises Unsupported: no {feature}."
    return refuse


class Absent:
    """Scripts import more than they use, so this name and its parts fail only when called."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, part: str) -> Absent:
        if part.startswith("_"):
            raise AttributeError(part)
        return Absent(f"{self._name}.{part}")

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise refusal(self._name, SQL)


class BarrierTaskContext:
    get = staticmethod(method("BarrierTaskContext", BARRIER))
