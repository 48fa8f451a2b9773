"""Pickling with cloudpickle, for what the other process cannot import."""

from __future__ import annotations

import io
import marshal
from collections.abc import Callable
from types import CodeType
from typing import Any

import cloudpickle


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # Some versions of cloudpickle drop a code object's file name, which tracebacks need.
        if type(value) is CodeType:
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def dumps(value: Any, protocol: int, buffer_callback: Callable[[Any], bool]) -> bytes:
    file = io.BytesIO()
    _Pickler(file, protocol, buffer_callback).dump(value)
    return file.getvalue()
