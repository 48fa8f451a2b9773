"""What a task runs: a reader, steps and a writer.

A reader or writer is a function here with its further arguments, as a tuple. A reader is called
with the task and the partition's number, and a writer with the task and the records.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, groupby, islice
from typing import Any, TypeAlias

from stagecue import _native, _running
from stagecue._native import Task
from stagecue._pickling import Batcher, decode, encode
from stagecue._spill import Meter, Spool

Call: TypeAlias = tuple[Any, ...]
Step: TypeAlias = tuple[int, Callable[..., Any]]
Needs: TypeAlias = tuple[tuple[str, int], ...]

# The kinds of step. All but the last are pipeline.c's.
MAP, FILTER, FLAT_MAP, MAP_VALUES, FLAT_MAP_VALUES, PARTITION = range(6)

# The first byte of a shipped program. A large one follows as the number of a broadcast.
STATELESS, STATEFUL, BROADCAST = b"0", b"1", b"2"

RECORDS_PER_FLUSH = 8192
RECORDS_PER_BUCKET = 256


class Program:
    def __init__(self, reader: Call, steps: tuple[Step, ...], writer: Call, needs: Needs) -> None:
        self.needs = needs
        self._read, *self._read_arguments = reader
        self._write, *self._write_arguments = writer
        self._segments: list[tuple[bool, tuple[Step, ...]]] = [
            (is_whole, tuple(run)) for is_whole, run in groupby(steps, lambda s: s[0] == PARTITION)
        ]

    def run(self, task: Task, index: int) -> None:
        records = iter(self._read(task, index, *self._read_arguments))
        for is_whole, steps in self._segments:
            if not is_whole:
                records = _native.Pipeline(steps, records)
                continue
            for _, function in steps:
                records = iter(function(index, records))
        self._write(task, records, *self._write_arguments)


# ---- Readers ----


def records_of(task: Task, number: int) -> Iterator[Any]:
    return chain.from_iterable(map(decode, iter(partial(task.read, number), None)))


def read_blocks(task: Task, index: int) -> Iterator[Any]:
    return records_of(task, 0)


def read_all_inputs(task: Task, index: int, count: int) -> Iterator[Any]:
    return chain.from_iterable(records_of(task, number) for number in range(count))


def read_nothing(task: Task, index: int) -> Iterable[Any]:
    return ()


def read_lines(task: Task, index: int, as_text: bool) -> Iterator[Any]:
    return chain.from_iterable(iter(partial(task.read_lines, as_text), []))


def read_range(task: Task, index: int, numbers: range, partitions: int) -> range:
    size = len(numbers)
    return numbers[index * size // partitions : (index + 1) * size // partitions]


def read_zipped(task: Task, index: int) -> Iterator[Any]:
    end = object()
    left, right = records_of(task, 0), records_of(task, 1)
    for pair in zip(chain(left, [end]), chain(right, [end]), strict=False):
        if (pair[0] is end) != (pair[1] is end):
            raise ValueError("Can only zip RDDs with the same number of records in each partition")
        if pair[0] is not end:
            yield pair


def read_product(task: Task, index: int) -> Iterator[Any]:
    right, unread = list[Any](), records_of(task, 1)
    if Meter().fill(partial(extend, right, unread)):
        return ((x, y) for x in records_of(task, 0) for y in right)
    spool = Spool()
    extents = spool.write(chain(right, unread))
    batches = map(decode, iter(partial(task.read, 0), None))
    return ((x, y) for batch in batches for y in spool.read(extents) for x in batch)


def extend(held: list[Any], records: Iterator[Any], most: int) -> int:
    before = len(held)
    held += islice(records, most)
    return len(held) - before


# ---- Writers ----


def write_blocks(task: Task, records: Iterator[Any]) -> None:
    head = list(islice(records, Batcher.FIRST_COUNT))
    if len(head) == Batcher.FIRST_COUNT:
        for block in Batcher().blocks(chain(head, records)):
            task.emit(block)
    elif head:  # Most actions give one record, and many tasks do little else.
        task.emit(encode(head))


def write_copies(task: Task, records: Iterator[Any], stride: int, offsets: range) -> None:
    """Send all records to several partitions, for a cartesian product."""
    first = task.identity()[1] * stride
    for block in Batcher().blocks(records):
        for offset in offsets:
            task.emit(block, first + offset)


def write_dealt(task: Task, records: Iterator[Any], partitions: int, maps: int) -> None:
    """Deal records out in turn. Tasks start at even intervals, so short ones spread too."""
    turn, batcher = task.identity()[1] * partitions // maps, Batcher()
    for held in _handfuls(partitions, lambda held: partial(extend, held[0], records), 1):
        for offset in range(min(partitions, len(held[0]))):
            for block in batcher.blocks(held[0][offset::partitions]):
                task.emit(block, (turn + offset) % partitions)
        turn += len(held[0])


def write_routed(
    task: Task, pairs: Iterator[Any], partitions: int, route: Callable[[Any], int] | None
) -> None:
    batcher = Batcher()
    for buckets in _handfuls(
        partitions, lambda b: partial(_native.deal, route, b, pairs), partitions
    ):
        for target, bucket in enumerate(buckets):
            if bucket:
                for block in batcher.blocks(bucket):
                    task.emit(block, target)


def _handfuls(
    partitions: int, filler: Callable[[tuple[list[Any], ...]], Callable[[int], int]], lists: int
) -> Iterator[tuple[list[Any], ...]]:
    """Fill lists again and again: far enough for blocks of a fair size, and within the cache."""
    most = RECORDS_PER_FLUSH + RECORDS_PER_BUCKET * partitions
    is_last = False
    while not is_last:
        held: tuple[list[Any], ...] = tuple([] for _ in range(lists))
        is_last = Meter(_running.memory_bytes // 4).fill(filler(held), most)
        yield held
