"""Records as blocks of bytes. Marshal does what it can, then pickle, then cloudpickle."""

from __future__ import annotations

import io
import marshal
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from stagecue._native import marshal_plain

if TYPE_CHECKING:
    from stagecue._native import Block, Part

PROTOCOL = 5
PICKLE_START = pickle.PROTO[0]
LENGTH_BYTES = 8
BLOCK_BYTES = 128 << 10
MOST_RECORDS_IN_BLOCK = 16384
LEAST_OUT_OF_BAND_BYTES = 16 << 10

# Pickle stops at its end, so a byte after that can say that classes may be in it by value.
BY_VALUE_MARK = b"v"


def modules_go_by_value() -> bool:
    cloudpickle = sys.modules.get("cloudpickle")
    return cloudpickle is not None and bool(cloudpickle.list_registry_pickle_by_value())


def dumps(value: Any, buffers: list[Part] | None = None) -> bytes:
    """Pickle for another process. Large arrays are not copied if they can go into `buffers`."""

    def stays_in_band(buffer: pickle.PickleBuffer) -> bool:
        raw = buffer.raw()
        if buffers is None or raw.nbytes < LEAST_OUT_OF_BAND_BYTES:
            return True
        buffers.append(raw)
        return False

    try:
        data = pickle.dumps(value, PROTOCOL, buffer_callback=stays_in_band)
        if b"__main__" not in data and not modules_go_by_value():
            return data
    except (pickle.PicklingError, AttributeError, TypeError):
        pass
    from stagecue import _by_value

    if buffers:
        buffers.clear()
    return _by_value.dumps(value, PROTOCOL, stays_in_band) + BY_VALUE_MARK


def find(module: str, qualified_name: str) -> Any:
    """What that name stands for in this process, or None."""
    found = sys.modules.get(module)
    for name in qualified_name.split("."):
        found = getattr(found, name, None)
    return found


class _HomecomingUnpickler(pickle.Unpickler):
    """Keeps cloudpickle from refitting a class of ours with the copies of its methods."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if name != "_class_setstate" or not module.startswith("cloudpickle"):
            return found

        def refit(cls: type, state: Any) -> Any:
            return cls if find(cls.__module__, cls.__qualname__) is cls else found(cls, state)

        return refit


def in_one_piece(value: Any) -> bytes:
    return marshal_plain(value) or dumps(value)


def encode(value: Any) -> Block:
    if plain := marshal_plain(value):
        return plain
    buffers: list[Part] = []
    data = dumps(value, buffers)
    return [*buffers, data] if buffers else data


def decode(block: Block) -> Any:
    data, buffers = (block[-1], block[:-1]) if isinstance(block, list) else (block, None)
    if data[0] != PICKLE_START:
        return marshal.loads(data)
    try:
        if data[-1] == BY_VALUE_MARK[0]:
            return _HomecomingUnpickler(io.BytesIO(data), buffers=buffers).load()
        return pickle.loads(data, buffers=buffers)
    except StopIteration as error:  # It would pass for the end of the blocks.
        raise RuntimeError("unpickling raised StopIteration") from error


def framed(value: Any) -> bytes:
    """A pickle behind its length, so that several can be joined."""
    data = dumps(value)
    return len(data).to_bytes(LENGTH_BYTES, "big") + data


def load_each(frames: bytearray) -> Iterator[Any]:
    view = memoryview(frames)
    while view:
        end = LENGTH_BYTES + int.from_bytes(view[:LENGTH_BYTES], "big")
        yield decode(view[LENGTH_BYTES:end])
        view = view[end:]


def size_of(block: Block) -> int:
    return sum(map(len, block)) if isinstance(block, list) else len(block)


class Batcher:
    """Cuts records into blocks, learning as it goes how many make a block of a good size."""

    FIRST_COUNT = 2

    def __init__(self, pack: Callable[[list[Any]], Any] = encode) -> None:
        self._pack = pack
        self._count = self.FIRST_COUNT

    def blocks(self, records: Iterable[Any]) -> Iterator[Any]:
        rest = iter(records)
        while batch := list(islice(rest, self._count)):
            block = self._pack(batch)
            is_last = len(batch) < self._count
            yield block
            if is_last:
                return
            fitting = len(batch) * BLOCK_BYTES // size_of(block)
            self._count = max(1, min(fitting, 16 * len(batch), MOST_RECORDS_IN_BLOCK))
