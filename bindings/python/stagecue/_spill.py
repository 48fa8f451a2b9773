"""Watching a task's memory, and putting records aside on disk."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, TypeAlias

from stagecue import _running
from stagecue._native import memory_in_use
from stagecue._pickling import Batcher, decode, in_one_piece

Extents: TypeAlias = list[tuple[int, int]]

LONGEST_ROUND = 1 << 16


class Meter:
    """Measures how far memory has grown since the first records were taken in.

    By then the steps upstream have built whatever they hold, so that is not counted twice.
    """

    def __init__(self, budget_bytes: int | None = None) -> None:
        self._budget_bytes = _running.memory_bytes if budget_bytes is None else budget_bytes
        self._base: int | None = None

    def fill(self, take: Callable[[int], int], enough: int = sys.maxsize) -> bool:
        """Call `take`, which takes in up to that many records. Say whether they have run out."""
        count, last = 2, self._base
        while take(count) == count:
            now = memory_in_use()
            if self._base is None:
                self._base = now
            enough -= count
            if now - self._base > self._budget_bytes or enough <= 0:
                return False
            growth = 0 if last is None else now - last
            fitting = count * self._budget_bytes // (16 * max(growth, 1))
            count, last = max(1, min(fitting, 8 * count, LONGEST_ROUND, enough)), now
        return True


class Spool:
    """A nameless file in the executor's scratch folder, which goes with this object."""

    def __init__(self) -> None:
        import tempfile
        import weakref

        folder = _running.current().folder()
        self._file = tempfile.TemporaryFile(suffix=".spill", dir=folder)  # noqa: SIM115
        self._batcher = Batcher(in_one_piece)
        weakref.finalize(self, self._file.close)

    def write(self, records: Iterable[Any]) -> Extents:
        extents = [(self._file.tell(), self._file.write(b)) for b in self._batcher.blocks(records)]
        self._file.flush()
        return extents

    def read(self, extents: Extents) -> Iterator[Any]:
        return chain.from_iterable(map(self._load, extents))

    def _load(self, extent: tuple[int, int]) -> Any:
        offset, size = extent
        data = os.pread(self._file.fileno(), size, offset)
        while len(data) < size:  # one read gives at most 2 GiB
            data += os.pread(self._file.fileno(), size - len(data), offset + len(data))
        return decode(data)
